//! The tests of the `backedge` binary.

mod algo;
mod bench;
mod commands;
mod convert;
mod cuda;
mod download;
mod errors;
mod facade;
mod gradcheck;
mod learning;
mod public_data;
mod ranks;
mod store;

use std::fs;
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

/// An empty folder to run commands in.
struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// With a classifier of the karate club in the file `model`.
    fn with_model() -> Self {
        let folder = Self::new();
        folder.run("train karate --hidden 4 --epochs 50 --save model");
        folder
    }

    fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_backedge"));
        command.current_dir(&self.0).args(arguments.split_whitespace());
        // No test may reach the network, or the user's cache.
        command.env("BACKEDGE_MIRROR", "none").env("BACKEDGE_CACHE", "cache");
        command
    }

    #[track_caller]
    fn run(&self, arguments: &str) -> String {
        quiet_success(&mut self.command(arguments))
    }

    #[track_caller]
    fn json(&self, arguments: &str) -> Value {
        serde_json::from_str(&self.run(&format!("{arguments} --json"))).unwrap()
    }

    /// Of a command that may give notes.
    #[track_caller]
    fn noisy_json(&self, arguments: &str) -> Value {
        let output = self.command(arguments).arg("--json").output().unwrap();
        assert!(output.status.success(), "{arguments}: {output:?}");
        serde_json::from_slice(&output.stdout).unwrap()
    }

    fn write(&self, name: &str, text: &str) {
        let path = self.0.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.0.path().join(name)).unwrap()
    }
}

/// The output of a command that must succeed with nothing on stderr.
#[track_caller]
fn quiet_success(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{command:?}: {output:?}");
    String::from_utf8(output.stdout).unwrap()
}
