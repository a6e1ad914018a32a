//! Fetching one commit through the user's own git, into a bounded cache. Nothing prompts, and nothing waits for ever.

use super::platform;
use super::snapshot::{Snapshot, git_in};
use super::state::{entries, modified};
use crate::model::pack_source::with_login;
use crate::model::{Env, Error, ErrorCode, digest};
use std::collections::BTreeMap;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};
use std::{fs, io};

/// Git reports progress every second or so while it is getting anywhere.
const MAX_SILENCE: Duration = Duration::from_secs(20);
const MAX_DURATION: Duration = Duration::from_secs(600);
const MAX_DOWNLOAD_BYTES: u64 = 256 << 20;
const KEPT_COMMITS: usize = 40;
const KEPT_BYTES: u64 = 512 << 20;

/// Each of a remote's refs by its full name, with its commit.
pub type Refs = BTreeMap<String, String>;

pub struct Remote<'a> {
    pub url: String,
    pub login: Option<&'a str>,
    pub env: &'a Env,
    /// False in a dry run, which leaves nothing behind.
    pub keeps: bool,
    /// Gets git's lines of progress.
    pub progress: &'a dyn Fn(&str),
}

fn size_of(folder: &Path) -> u64 {
    let files = walkdir::WalkDir::new(folder).into_iter().flatten();
    files
        .filter_map(|file| file.metadata().ok())
        .map(|found| found.len())
        .sum()
}

pub fn is_a_full_commit(name: &str) -> bool {
    [40, 64].contains(&name.len()) && name.bytes().all(|byte| byte.is_ascii_hexdigit())
}

impl Remote<'_> {
    fn unavailable(&self, reason: &str) -> Error {
        let secrets = self
            .login
            .into_iter()
            .flat_map(|login| [login].into_iter().chain(login.split(':')));
        let reason = secrets
            .filter(|secret| !secret.is_empty())
            .fold(reason.to_owned(), |text, secret| {
                text.replace(secret, "***")
            });
        Error::new(
            ErrorCode::PackUnavailable,
            format!(
                "cannot fetch {}: {reason}\n  Nothing was changed.",
                self.url
            ),
        )
    }

    /// The user's own way to start ssh, told not to ask.
    fn ssh_command(&self) -> Option<String> {
        let configured = || {
            let output = git_in(None)
                .args(["config", "--get", "core.sshCommand"])
                .output()
                .ok()?;
            Some(String::from_utf8_lossy(&output.stdout).trim().to_owned())
                .filter(|command| !command.is_empty())
        };
        let own = self
            .env
            .get("GIT_SSH_COMMAND")
            .map(str::to_owned)
            .or_else(configured);
        let command = own.or(self.env.get("GIT_SSH").is_none().then(|| "ssh".into()))?;
        Some(format!("{command} -o BatchMode=yes"))
    }

    /// Runs git with the URL between `before` and `after`, and returns what it printed.
    fn talk(
        &self,
        folder: Option<&Path>,
        before: &[&str],
        after: &[&str],
    ) -> Result<String, Error> {
        let mut git = git_in(folder);
        git.args(before)
            .arg("--")
            .arg(with_login(&self.url, self.login))
            .args(after);
        git.envs([
            ("GIT_TERMINAL_PROMPT", "0"),
            ("GIT_ASKPASS", ""),
            ("SSH_ASKPASS_REQUIRE", "never"),
            ("GCM_INTERACTIVE", "never"),
            ("GIT_ALLOW_PROTOCOL", "https:http:ssh:git:file"),
        ]);
        git.envs(
            self.ssh_command()
                .map(|command| ("GIT_SSH_COMMAND", command)),
        );
        let started =
            platform::in_own_group(git.stdout(Stdio::piped()).stderr(Stdio::piped())).spawn();
        let mut child = started
            .map_err(|cause| self.unavailable(&format!("git cannot be started: {cause}")))?;
        let heard = self
            .listen(&mut child, folder)
            .inspect_err(|_| platform::kill_group(&mut child));
        let (status, [out, err]) = (
            child.wait(),
            heard.map_err(|reason| self.unavailable(&reason))?,
        );
        if status.is_ok_and(|status| status.success()) {
            return Ok(out);
        }
        let lines: Vec<&str> = err
            .lines()
            .filter(|line| !line.contains('\r') && !line.trim().is_empty())
            .collect();
        Err(self.unavailable(&format!("git says:\n  {}", lines.join("\n  "))))
    }

    /// Git's stdout and stderr, or why it must be stopped.
    fn listen(&self, child: &mut Child, folder: Option<&Path>) -> Result<[String; 2], String> {
        let (sender, chunks) = mpsc::channel();
        let pipes: [Option<Box<dyn Read + Send>>; 2] = [
            child.stdout.take().map(|pipe| Box::new(pipe) as _),
            child.stderr.take().map(|pipe| Box::new(pipe) as _),
        ];
        for (index, mut pipe) in pipes.into_iter().flatten().enumerate() {
            let (sender, mut buffer) = (sender.clone(), [0; 1 << 14]);
            let forward = move || {
                while let Ok(count @ 1..) = pipe.read(&mut buffer) {
                    _ = sender.send((index, buffer[..count].to_vec()));
                }
            };
            std::thread::Builder::new()
                .spawn(forward)
                .map_err(|cause| cause.to_string())?;
        }
        drop(sender);
        let (mut heard, started) = ([Vec::new(), Vec::new()], Instant::now());
        let mut last_heard = started;
        loop {
            match chunks.recv_timeout(Duration::from_millis(250)) {
                Ok((index, chunk)) => {
                    if index == 1 && chunk.contains(&b'%') {
                        (self.progress)(&String::from_utf8_lossy(&chunk));
                    }
                    heard[index].extend(chunk);
                    last_heard = Instant::now();
                }
                // A shared ssh connection keeps the pipes open after git has gone.
                Err(RecvTimeoutError::Timeout) if matches!(child.try_wait(), Ok(None)) => {}
                Err(_) => {
                    return Ok(heard.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()));
                }
            }
            let size = folder.map_or(0, |folder| size_of(&folder.join("objects/pack")))
                + heard.iter().map(Vec::len).sum::<usize>() as u64;
            match () {
                () if last_heard.elapsed() > MAX_SILENCE => {
                    return Err(format!(
                        "there was no answer for {} seconds",
                        MAX_SILENCE.as_secs()
                    ));
                }
                () if started.elapsed() > MAX_DURATION => {
                    return Err(format!(
                        "it takes more than {} minutes",
                        MAX_DURATION.as_secs() / 60
                    ));
                }
                () if size > MAX_DOWNLOAD_BYTES => {
                    return Err(format!(
                        "it is larger than the limit of {} MiB",
                        MAX_DOWNLOAD_BYTES >> 20
                    ));
                }
                () => {}
            }
        }
    }

    /// An annotated tag stands for its commit.
    pub fn refs(&self) -> Result<Refs, Error> {
        let listed = self.talk(
            None,
            &["ls-remote"],
            &["HEAD", "refs/heads/*", "refs/tags/*"],
        )?;
        let pairs = listed
            .lines()
            .filter_map(|line| line.split_once('\t'))
            .filter(|(commit, _)| is_a_full_commit(commit));
        Ok(pairs
            .map(|(commit, name)| (name.trim_end_matches("^{}").to_owned(), commit.to_owned()))
            .collect())
    }

    fn cache(&self) -> Option<PathBuf> {
        let named = self
            .env
            .path("XDG_CACHE_HOME")
            .filter(|path| path.is_absolute())
            .or_else(|| self.env.path("LOCALAPPDATA"));
        Some(
            named
                .or_else(|| Some(self.env.home()?.join(".cache")))?
                .join("agentlay")
                .join("packs"),
        )
    }

    fn place_of(&self, commit: &str) -> Option<PathBuf> {
        Some(
            self.cache()
                .filter(|_| is_a_full_commit(commit))?
                .join(format!("{}-{commit}", digest(self.url.as_bytes()))),
        )
    }

    /// A commit that an earlier run fetched.
    pub fn cached(&self, commit: &str, path: &str) -> Option<Snapshot> {
        Snapshot::of_commit(
            self.place_of(commit).filter(|place| place.is_dir())?,
            None,
            commit,
            path,
        )
        .ok()
    }

    fn new_folder(&self) -> io::Result<(tempfile::TempDir, bool)> {
        let in_cache = self.cache().filter(|_| self.keeps).and_then(|cache| {
            platform::create_private_folders(&cache)
                .and_then(|()| tempfile::tempdir_in(cache))
                .ok()
        });
        in_cache.map_or_else(
            || tempfile::tempdir().map(|folder| (folder, false)),
            |folder| Ok((folder, true)),
        )
    }

    /// `commit` is hexadecimal, and may be short.
    pub fn fetch(&self, commit: &str, path: &str) -> Result<Snapshot, Error> {
        if let Some(snapshot) = self.cached(commit, path) {
            return Ok(snapshot);
        }
        let (folder, is_kept) = self
            .new_folder()
            .map_err(|cause| Error::io("make a folder for the pack", &cause))?;
        let ask = |arguments: &[&str]| {
            let output = git_in(Some(folder.path()))
                .args(arguments)
                .output()
                .ok()
                .filter(|output| output.status.success());
            output.map(|output| String::from_utf8_lossy(&output.stdout).trim().to_owned())
        };
        let format = if commit.len() == 64 {
            "--object-format=sha256"
        } else {
            "--object-format=sha1"
        };
        ask(&["init", "--bare", "--template=", format])
            .ok_or_else(|| self.unavailable("git cannot make a repository for it"))?;
        let fetch = [
            "-c",
            "fetch.unpackLimit=1",
            "-c",
            "gc.auto=0",
            "-c",
            "maintenance.auto=false",
            "fetch",
            "--progress",
            "--no-tags",
            "--no-recurse-submodules",
            "--no-write-fetch-head",
        ];
        let alone = is_a_full_commit(commit).then(|| {
            self.talk(
                Some(folder.path()),
                &[&fetch[..], &["--depth=1"]].concat(),
                &[&format!("{commit}:refs/pin")],
            )
        });
        let commit = match alone {
            Some(Ok(_)) => commit.to_owned(),
            Some(Err(error)) if !error.message.contains("git says") => return Err(error),
            // Some servers give out only what their refs lead to.
            _ => {
                self.talk(
                    Some(folder.path()),
                    &fetch,
                    &["refs/heads/*:refs/heads/*", "refs/tags/*:refs/tags/*"],
                )?;
                ask(&["rev-parse", "--verify", &format!("{commit}^{{commit}}")])
                    .ok_or_else(|| self.unavailable(&format!("it has no commit {commit}")))?
            }
        };
        let moved = self
            .place_of(&commit)
            .filter(|place| is_kept && fs::rename(folder.path(), place).is_ok());
        moved.iter().for_each(|place| keep_newest(place));
        Snapshot::of_commit(
            moved.unwrap_or_else(|| folder.path().to_owned()),
            Some(folder),
            &commit,
            path,
        )
    }
}

/// Bounds the cache by count and by size.
fn keep_newest(newest: &Path) {
    let (mut folders, mut total) = (newest.parent().map(entries).unwrap_or_default(), 0);
    folders.sort_by_cached_key(|folder| std::cmp::Reverse(modified(folder)));
    for (age, folder) in folders
        .iter()
        .enumerate()
        .filter(|(_, folder)| *folder != newest)
    {
        total += size_of(folder);
        if age >= KEPT_COMMITS || total > KEPT_BYTES {
            _ = fs::remove_dir_all(folder);
        }
    }
}
