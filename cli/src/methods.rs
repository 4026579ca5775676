use std::io::{Write, stdout};

use serde_json::{Value, json};
use unbraid_dsp::{METHODS, Method};

pub fn list(json: bool) -> anyhow::Result<()> {
    if json {
        let entry =
            |m: &Method| json!({"name": m.name, "summary": m.summary, "options": m.options});
        return Ok(writeln!(stdout(), "{:#}", METHODS.iter().map(entry).collect::<Value>())?);
    }
    for Method { name, summary, options, .. } in METHODS {
        writeln!(stdout(), "{name:8}{summary}")?;
        if !options.is_empty() {
            writeln!(stdout(), "{:8}Options: --{}", "", options.join(", --"))?;
        }
    }
    Ok(())
}
