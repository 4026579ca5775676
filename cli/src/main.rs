//! The `unbraid` command.

mod arguments;
mod methods;
mod progress;
mod read;
mod separate;
mod write;

use std::process::ExitCode;

use arguments::Command;
use clap::Parser;

fn main() -> ExitCode {
    let result = match Command::parse() {
        Command::Separate(arguments) => separate::run(&arguments),
        Command::Methods { json } => methods::list(json),
    };
    if let Err(error) = &result {
        eprintln!("unbraid: {error:#}");
    }
    ExitCode::from(u8::from(result.is_err()))
}
