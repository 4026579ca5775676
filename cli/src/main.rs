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

/// It keeps freed spectrograms for reuse. The system's allocator returns each to the kernel, which
/// takes much of the time.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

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
