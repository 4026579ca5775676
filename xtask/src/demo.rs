//! Two synthetic talkers in a room, through the built plugin.

use anyhow::Result;
use unbraid_synth::Scene;
use unbraid_tests::{Host, target_folder, wav};

const RATE: u32 = 48_000;
const SECONDS: f32 = 30.0;
const LEARNING_SECONDS: f32 = 10.0;

pub fn run() -> Result<()> {
    let folder = target_folder()?.join("demo");
    std::fs::create_dir_all(&folder)?;
    let scene = Scene::talkers(2, RATE, SECONDS, 1);
    let mix = scene.mix();
    wav::write(&folder.join("mix.wav"), &mix, RATE)?;
    println!("\nTwo synthetic talkers, two microphones, {SECONDS} s, live through Unbraid.clap:");
    for source in 1..=2 {
        let mut host = Host::load()?;
        host.set("Source", &source.to_string())?;
        let (stem, _) = host.bounce(&mix, RATE, 512)?;
        wav::write(&folder.join(format!("mix.source{source}.wav")), &stem, RATE)?;
        let gain = scene.gain_db(source - 1, &stem, LEARNING_SECONDS);
        println!(
            "  source {source}: {gain:.1} dB of SDR gain after the first {LEARNING_SECONDS} s"
        );
    }
    println!("Listen to mix.wav, mix.source1.wav and mix.source2.wav in {}", folder.display());
    Ok(())
}
