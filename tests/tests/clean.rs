//! The built `unbraid clean`, as a user runs it.

mod folder;

use std::fs;
use std::time::Duration;

use folder::{Folder, RATE};
use serde_json::Value;
use unbraid_synth::{Part, Scene, Take, difference_db, noise, sum, talker};

fn names(folder: &Folder, inside: &str) -> Vec<String> {
    let entries = fs::read_dir(folder.0.path().join(inside)).into_iter().flatten();
    let mut names: Vec<_> =
        entries.map(|e| e.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

#[test]
fn each_file_comes_back_without_bleed_and_a_stranger_untouched() {
    let scene = Scene::talkers(2, RATE, 20.0, 1);
    let (mix, late) = (scene.mix(), 2 * RATE as usize);
    let folder = Folder::with(&vec![talker(RATE, 9.0, 200.0, 77); 2]);
    folder.put("Zoë & {x} 1.WAV", &mix[..1], RATE);
    folder.put("guest.wav", &[mix[1][late..].to_vec()], RATE);
    let said = folder.succeed("clean,mix.wav,Zoë & {x} 1.WAV,guest.wav,--plot");
    assert!(said.contains("mix.wav has nothing in common"), "{said}");
    assert!(said.contains("guest.wav starts 2.000 s after Zoë"), "{said}");

    let guest = [vec![0.0; late], folder.get("clean/guest.wav").remove(0)].concat();
    let cleaned = vec![folder.get("clean/Zoë & {x} 1.WAV").remove(0), guest];
    assert!((0..2).all(|n| scene.gain_db(n, &cleaned, 3.0) > 15.0));
    let bytes = |name: &str| fs::read(folder.0.path().join(name)).unwrap();
    assert!(bytes("clean/mix.wav") == bytes("mix.wav"));
    assert!(bytes("clean/mix.before-after.png").starts_with(b"\x89PNG"));
}

#[test]
fn the_amount_is_the_share_of_the_bleed_that_goes() {
    let mix = Scene::talkers(2, RATE, 8.0, 2).mix();
    let folder = Folder::with(&mix);
    let [none, half, all] = [0, 50, 100].map(|amount| {
        let report = folder.succeed(&format!("clean,mix.wav,--force,--json,--amount,{amount}"));
        let report: Value = serde_json::from_str(&report).unwrap();
        assert_eq!(report["passages"][0]["end_seconds"], 8.0);
        folder.get("clean/mix.wav")
    });
    assert!(none == mix && difference_db(&mix, &all) > -20.0);
    assert!(difference_db(&sum([&mix, &all]), &sum([&half, &half])) < -100.0);
}

#[test]
fn nothing_is_overwritten_unasked_and_names_do_not_collide() {
    let tracks = [1, 2, 3].map(|seed| vec![noise(1000, seed)]);
    let folder = Folder::with(&tracks[0]);
    fs::create_dir(folder.0.path().join("b")).unwrap();
    folder.put("b/MIX.wav", &tracks[1], RATE);
    folder.put("b/MIX-2.wav", &tracks[2], RATE);
    let words = "clean,mix.wav,b/MIX.wav,b/MIX-2.wav";
    folder.succeed(words);
    assert!(
        ["mix", "MIX-3", "MIX-2"].map(|name| folder.get(&format!("clean/{name}.wav"))) == tracks
    );
    folder.refuse(words, "--force");
    folder.refuse(&format!("{words},--force,--out,b/../b"), "is an input");
    folder.refuse(&format!("{words},--force,--out,new/.."), "is an input");
    assert!(folder.get("mix.wav") == tracks[0]);
    folder.succeed(&format!("{words},--force"));
    assert_eq!(names(&folder, "clean").len(), 3);
}

#[test]
fn what_is_past_the_limits_is_refused_before_anything_is_made() {
    let folder = Folder::with(&vec![vec![0.5; 100]; 3]);
    folder.put("fast.wav", &[vec![0.5; 100]], 705_600);
    for (words, cause) in [
        (&*["mix.wav"; 11].join(","), "to 32, not 33"),
        ("mix.wav,mix.wav,mix.wav,--method,auxiva", "to 8, not 9"),
        ("mix.wav,fast.wav", "not 705600"),
        ("mix.wav,--sources,4", "from 2 to 3, not 4"),
        ("mix.wav,--iterations,999999999", "iterations"),
    ] {
        folder.refuse(&format!("clean,{words}"), cause);
    }
    for words in ["mix.wav,--amount,101", "mix.wav,--amount,NaN", "--plot,fast.wav,mix.wav"] {
        assert_eq!(folder.run(&format!("clean,{words}")).status.code(), Some(2), "{words}");
    }
    assert_eq!(names(&folder, "."), ["fast.wav", "mix.wav"]);
}

#[test]
fn a_stopped_run_leaves_no_file_under_a_final_name() {
    let folder = Folder::with(&Scene::talkers(2, RATE, 8.0, 3).mix());
    let endless = "clean,mix.wav,--method,auxiva,--iterations,100000";
    let mut child = folder.command(endless).spawn().unwrap();
    while names(&folder, "clean").is_empty() && child.try_wait().unwrap().is_none() {
        std::thread::sleep(Duration::from_millis(5));
    }
    child.kill().unwrap();
    child.wait().unwrap();
    assert!(matches!(&names(&folder, "clean")[..], [draft] if draft.ends_with(".part")));
}

#[test]
fn completions_know_the_options() {
    let folder = Folder::with(&vec![vec![0.0]]);
    for shell in ["bash", "zsh", "fish", "powershell"] {
        assert!(folder.succeed(&format!("completions,{shell}")).contains("amount"));
    }
}

#[test]
fn each_track_is_reported_with_its_role_and_what_has_no_owner_is_copied() {
    let take = Take::card(RATE, 18.0, 2);
    let folder = Folder::with(&vec![vec![0.0]]);
    let names =
        Vec::from_iter((1..).zip(&take.tracks).map(|(n, track)| format!("{n} {}.wav", track.name)));
    names.iter().zip(take.heard()).for_each(|(name, heard)| folder.put(name, &[heard], RATE));
    let words = format!("clean,{},--force", names.join(","));
    let said = folder.succeed(&words);
    let report: Value = serde_json::from_str(&folder.succeed(&format!("{words},--json"))).unwrap();
    let bytes = |name: &str| fs::read(folder.0.path().join(name)).unwrap();
    for ((track, name), line) in
        take.tracks.iter().zip(&names).zip(report["tracks"].as_array().unwrap())
    {
        let (role, words) = match track.part {
            Part::Own(_) => ("own", "source"),
            Part::Shared => ("shared", "shared"),
            Part::Unused => ("unused", "unused"),
        };
        assert!(line["input"] == **name && line["channel"] == 1 && line["role"] == role, "{line}");
        assert!(said.contains(&format!("{name}: {words}")), "{said}");
        assert_eq!(line["source"].is_u64(), role == "own");
        let has_bleed = track.heard != track.answer;
        assert_eq!(line["removed_db"].as_f64() > Some(15.0), has_bleed, "{line}");
        assert!(role == "own" || bytes(name) == bytes(&format!("clean/{name}")), "{name}");
    }
}

#[test]
fn roles_can_be_given_by_file_or_channel() {
    let heard = Take::table(3, RATE, 12.0, 1).heard();
    let folder = Folder::with(&heard[..2].to_vec());
    folder.put("a,b.wav", &heard[2..], RATE);
    let run = |options: &[&str]| {
        folder
            .command("clean,--force,--json,mix.wav")
            .arg("a,b.wav")
            .args(options)
            .output()
            .unwrap()
    };
    let sources = |options: &[&str]| {
        let report: Value = serde_json::from_slice(&run(options).stdout).unwrap();
        [0, 1, 2].map(|track| report["tracks"][track]["source"].as_u64().unwrap_or(0))
    };
    assert_eq!(sources(&["--own", "mix.wav"]), [1, 2, 3]);
    assert_eq!(sources(&["--same", "mix.wav"]), [1, 1, 2]);
    assert_eq!(sources(&["--same", "a,b.wav,./mix.wav:2"]), [1, 2, 2]);
    assert_eq!(sources(&["--keep", "mix.wav:1"]), [0, 1, 2]);
    assert!(folder.get("clean/mix.wav")[0] == heard[0]);
    for (options, cause) in [
        (&["--keep", "other.wav"][..], "not one of the inputs"),
        (&["--own", "mix.wav:3"], "channels 1 to 2, not 3"),
        (&["--same", "mix.wav:1"], "only one microphone"),
        (&["--keep", "mix.wav", "--own", "mix.wav:2"], "also given"),
    ] {
        let output = run(options);
        assert!(
            !output.status.success() && String::from_utf8(output.stderr).unwrap().contains(cause),
            "{options:?}"
        );
    }
}
