use std::fs;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use serde_json::Value;
use tempfile::TempDir;

pub(crate) const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");
pub(crate) const BINARY: &str = env!("CARGO_BIN_EXE_unbraid");

/// Two traces. `span = parent` and `parent` are interesting, `span` is too fine.
pub(crate) const SPANS: &str = "span,parent\na,\nb,a\nc,a\nd,\ne,d\nf,d\n";

/// A folder in which the binary runs.
pub(crate) struct Scratch(TempDir);

#[derive(Debug)]
pub(crate) struct Output {
    pub(crate) code: Option<i32>,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Output {
    pub(crate) fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self {
            code: output.status.code(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }
}

impl Scratch {
    pub(crate) fn with(files: &[(&str, &str)]) -> Self {
        let scratch = Self(TempDir::new().unwrap());
        files.iter().for_each(|(name, text)| scratch.write(name, text));
        scratch
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn write(&self, name: &str, text: &str) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
    }

    /// `program`, to be run here.
    pub(crate) fn program(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.0.path()).stdin(Stdio::null()).env_remove("RUST_BACKTRACE");
        command
    }

    /// The binary, with arguments that spaces separate and single quotes group. The command is `rules`
    /// unless they start with another.
    pub(crate) fn command(&self, arguments: &str) -> Command {
        let mut command = self.program(BINARY);
        let others = "discover label evaluate index search export serve net sql completions man";
        if !others.split(' ').any(|it| arguments.starts_with(&format!("{it} "))) {
            command.arg("rules");
        }
        for (piece, quoted) in arguments.split('\'').zip([false, true].into_iter().cycle()) {
            if quoted {
                command.arg(piece)
            } else {
                command.args(piece.split_whitespace())
            };
        }
        command
    }

    pub(crate) fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub(crate) fn shell(&self, script: &str) -> Output {
        let output = Output::of(
            self.program("bash").args(["-o", "pipefail", "-c", script, BINARY]).env("ROOT", ROOT),
        );
        assert_eq!(output.code, Some(0), "{script}: {output:?}");
        output
    }

    pub(crate) fn run(&self, arguments: &str) -> Output {
        Output::of(&mut self.command(arguments))
    }

    pub(crate) fn ok(&self, arguments: &str) -> Output {
        let output = self.run(arguments);
        assert_eq!(output.code, Some(0), "{arguments}: {output:?}");
        output
    }

    pub(crate) fn json(&self, arguments: &str) -> Value {
        serde_json::from_str(&self.ok(&format!("{arguments} --format json")).stdout).unwrap()
    }

    /// Each rule with its instances, as `a:2, a = b:1`.
    pub(crate) fn rules(&self, arguments: &str) -> String {
        let show = |it: &Value| format!("{}:{}", it["rule"].as_str().unwrap(), it["instances"]);
        self.json(arguments)["rules"]
            .as_array()
            .unwrap()
            .iter()
            .map(show)
            .collect::<Vec<_>>()
            .join(", ")
    }

    /// The one line that a run prints when it fails with `code`.
    pub(crate) fn fails(&self, code: i32, arguments: &str) -> String {
        let output = self.run(arguments);
        assert_eq!(
            (output.code, output.stdout.as_str()),
            (Some(code), ""),
            "{arguments}: {output:?}"
        );
        assert_eq!(output.stderr.lines().count(), 1, "{output:?}");
        output.stderr.trim_end().to_owned()
    }
}
