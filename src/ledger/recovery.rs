//! Receipts that git has taken out of the lock, although their outputs are still there.

use super::record::RecordKey;
use super::{Checkout, LOCK_PATH, Ledger, Record, lock};
use crate::model::{Bytes, Part, Provenance, RelPath, Target};
use crate::text::{Text, normalized_text};

/// Taking one side of a conflict in the lock drops the receipts for the other side's copies.
pub fn after_merge(ledger: &mut Ledger, checkout: Checkout) {
    let git = &checkout.tree.git;
    if !git.checkout().is_merging {
        return;
    }
    let text = |bytes: Option<Bytes>| Some(normalized_text(&bytes?).into_owned());
    for side in git.head().into_iter().chain(git.merge_head()) {
        let lock = git.read_at(side, &RelPath::from_trusted(LOCK_PATH));
        recover(
            ledger,
            checkout,
            &lock.unwrap_or_default(),
            |path, source| {
                checkout.read(source).is_some()
                    && text(git.read_at(side, path)) == text(checkout.read(path))
            },
        );
    }
}

/// `git restore` and `git reset` take the lock back, and leave the new copies that git does not track yet.
pub fn after_reset(ledger: &mut Ledger, checkout: Checkout, record: &Record) {
    let last = record.get(&RecordKey::Lock).map(|last| last.bytes);
    if let Some(last) = last
        && checkout.read(&RelPath::from_trusted(LOCK_PATH)).as_ref() != Some(&last)
    {
        recover(ledger, checkout, &last, |path, _| {
            !checkout.tree.git.tracks(path) && record.has(&RecordKey::Output(Target::file(path)))
        });
    }
}

/// Takes receipts for existing copies from another version of the lock. Without one, a copy could pass for the source.
fn recover(
    ledger: &mut Ledger,
    checkout: Checkout,
    lock: &[u8],
    is_still_a_copy: impl Fn(&RelPath, &RelPath) -> bool,
) {
    let lock = Text::lf_of(lock).and_then(|text| lock::parse_plain(&text, checkout.hosts).ok());
    for (target, receipt) in lock.unwrap_or_default().ledger.receipts {
        if target.part == Part::File
            && ledger.get(&target).is_none()
            && let Some(source) = receipt.provenance.source()
            && ledger
                .of_file(source)
                .and_then(Provenance::source)
                .is_none()
            && checkout.read(&target.path).is_some()
            && is_still_a_copy(&target.path, source)
        {
            ledger.put(&target, receipt);
        }
    }
}
