#!/usr/bin/env node
// @ts-check
"use strict";

const { spawn } = require("node:child_process");
const { constants } = require("node:os");

/** @type {{ optionalDependencies: Record<string, string> }} */
const { optionalDependencies } = require("./package.json");

const WINDOWS = process.platform === "win32";

/** @type {NodeJS.Signals[]} */
const SIGNALS = WINDOWS ? ["SIGINT", "SIGBREAK"] : ["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT"];

/**
 * Exits with 2, because 1 from `check` means drift.
 * @param {string} message
 * @returns {never}
 */
function fail(message) {
  console.error(`agentlay: ${message}`);
  process.exit(2);
}

/** @returns {string} The path of this platform's binary. */
function findBinary() {
  const platform = `${process.platform}-${process.arch}`;
  const name = `agentlay-${platform}`;
  if (!(name in optionalDependencies)) {
    fail(`there is no prebuilt binary for ${platform}. Build agentlay from source with cargo.`);
  }
  try {
    return require.resolve(`${name}/bin/agentlay${WINDOWS ? ".exe" : ""}`);
  } catch {
    return fail(
      `the package ${name}, which holds the binary, is not installed.\n` +
        `Reinstall without --omit=optional, or install ${name} ${optionalDependencies[name]} beside agentlay.`,
    );
  }
}

/** @param {NodeJS.Signals} signal */
function forward(signal) {
  // On Windows the console signals the child itself, and kill() would end it before it can clean up.
  if (!WINDOWS) child.kill(signal);
}

const binary = findBinary();
// Listen first, so that an early signal cannot leave the child running alone.
for (const signal of SIGNALS) process.on(signal, forward);
const child = spawn(binary, process.argv.slice(2), { stdio: "inherit" });

child.on("error", (error) => fail(`cannot run ${binary}: ${error.message}`));
child.on("exit", (code, signal) => {
  for (const name of SIGNALS) process.off(name, forward);
  if (signal === null) {
    process.exitCode = code ?? 2;
    return;
  }
  // Node survives some signals, such as SIGPIPE; then the status is the one a shell would report.
  process.exitCode = 128 + constants.signals[signal];
  // SIGUSR1 would start Node's debugger.
  if (signal !== "SIGUSR1") process.kill(process.pid, signal);
});
