//! Files as recorders and editors leave them, built here byte by byte.

use std::fs;
use std::io::Cursor;
use std::process::Command;

use flac_codec::decode::FlacSampleReader;
use flac_codec::encode::{FlacSampleWriter, Options};
use flac_codec::metadata::{VorbisComment, read_block};
use tempfile::TempDir;
use unbraid_synth::{Channels, Scene};

const RATE: u32 = 16_000;

/// What `clean` makes of a file: the output's name and bytes, and the warnings.
fn clean(name: &str, bytes: &[u8], amount: &str) -> Result<(String, Vec<u8>, String), String> {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join(name), bytes).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_unbraid"));
    let run =
        command.args(["clean", name, "--amount", amount]).current_dir(&folder).output().unwrap();
    let said = String::from_utf8(run.stderr).unwrap();
    if !run.status.success() {
        return Err(said);
    }
    let file = fs::read_dir(folder.path().join("clean")).unwrap().next().unwrap().unwrap();
    Ok((file.file_name().into_string().unwrap(), fs::read(file.path()).unwrap(), said))
}

#[derive(Clone, Copy)]
struct Bytes {
    big_endian: bool,
}

const LITTLE: Bytes = Bytes { big_endian: false };
const BIG: Bytes = Bytes { big_endian: true };

impl Bytes {
    fn number(self, number: i64, size: usize) -> Vec<u8> {
        if self.big_endian {
            number.to_be_bytes()[8 - size..].into()
        } else {
            number.to_le_bytes()[..size].into()
        }
    }

    fn chunk(self, id: &str, body: &[u8]) -> Vec<u8> {
        [id.as_bytes(), &self.number(body.len() as i64, 4), body, &[0][..body.len() % 2]].concat()
    }

    fn fmt(self, tag: i64, size: i64) -> Vec<u8> {
        let rate = i64::from(RATE);
        let fields =
            [(tag, 2), (2, 2), (rate, 4), (rate * 2 * size, 4), (2 * size, 2), (8 * size, 2)];
        self.chunk("fmt ", &fields.map(|(number, size)| self.number(number, size)).concat())
    }

    fn samples(self, mix: &Channels, size: usize) -> Vec<u8> {
        whole(mix, 8 * size as u32).into_iter().flat_map(|x| self.number(x.into(), size)).collect()
    }

    fn wave(self, chunks: &[Vec<u8>]) -> Vec<u8> {
        self.chunk(
            if self.big_endian { "RIFX" } else { "RIFF" },
            &[b"WAVE", &chunks.concat()[..]].concat(),
        )
    }
}

fn whole(mix: &Channels, bits: u32) -> Vec<i32> {
    let interleaved = (0..mix[0].len()).flat_map(|i| mix.iter().map(move |channel| channel[i]));
    interleaved.map(|x| (f64::from(x) * f64::from(bits - 1).exp2()).round() as i32).collect()
}

fn gain_db(scene: &Scene, interleaved: &[i32], bits: u32) -> f32 {
    let scale = ((bits - 1) as f32).exp2();
    let channel = |m| interleaved.iter().skip(m).step_by(2).map(|&x| x as f32 / scale).collect();
    let cleaned = vec![channel(0), channel(1)];
    scene.gain_db(0, &cleaned, 0.0).min(scene.gain_db(1, &cleaned, 0.0))
}

#[test]
fn only_the_samples_change_in_a_wav_or_an_aiff() {
    let scene = Scene::talkers(2, RATE, 8.0, 1);
    let mix = scene.mix();
    for (kind, bytes, size) in [
        ("wav", LITTLE, 3),
        ("wav", LITTLE, 4),
        ("wav", BIG, 2),
        ("rf64", LITTLE, 2),
        ("aiff", BIG, 3),
    ] {
        let (samples, frames) = (bytes.samples(&mix, size), mix[0].len() as i64);
        let (bext, ixml) =
            (bytes.chunk("bext", &[7; 603]), bytes.chunk("iXML", "<Zoë/>".as_bytes()));
        let (fmt, markers) = (bytes.fmt(1, size as i64), bytes.chunk("cue ", &[1; 28]));
        let mut parts = vec![bext, fmt, bytes.chunk("data", &samples), ixml, markers];
        let file = match kind {
            "aiff" => {
                // 16,000 as an 80-bit float.
                let fields =
                    [(2, 2), (frames, 4), (8 * size as i64, 2), (0x400c, 2), (0xfa << 56, 8)];
                parts[1] = BIG.chunk("COMM", &fields.map(|(n, size)| BIG.number(n, size)).concat());
                parts[2] = BIG.chunk("SSND", &[&[0; 8], &samples[..]].concat());
                BIG.chunk("FORM", &[b"AIFF", &parts.concat()[..]].concat())
            }
            "rf64" => {
                parts[2][4..8].fill(0xff);
                let sizes = [40 + parts.concat().len() as i64, samples.len() as i64, frames];
                let ds64 = [&sizes.map(i64::to_le_bytes).concat()[..], &[0; 4]].concat();
                [&b"RF64\xff\xff\xff\xffWAVE"[..], &LITTLE.chunk("ds64", &ds64), &parts.concat()]
                    .concat()
            }
            _ => bytes.wave(&parts),
        };
        let end = file.len() - parts[3..].concat().len();
        let start = end - samples.len();
        let (name, cleaned, said) = clean("Take 1.Any", &file, "100").unwrap();
        assert_eq!((&name[..], &said[..]), ("Take 1.Any", ""));
        assert!(cleaned[..start] == file[..start] && cleaned[end..] == file[end..], "{kind}");
        let number = |word: &[u8]| {
            let push = |number: i32, byte: &u8| number << 8 | i32::from(*byte);
            let raw = if bytes.big_endian {
                word.iter().fold(0, push)
            } else {
                word.iter().rfold(0, push)
            };
            raw << (32 - 8 * size)
        };
        let numbers: Vec<_> = cleaned[start..end].chunks(size).map(number).collect();
        assert!(gain_db(&scene, &numbers, 32) > 10.0, "{kind}, {size}");
        assert!(clean("a", &file, "0").unwrap().1 == file, "{kind}, {size}");
    }
}

#[test]
fn a_flac_keeps_its_depth_and_tags_and_is_read_to_where_it_was_cut() {
    let scene = Scene::talkers(2, RATE, 8.0, 2);
    let (samples, mut file) = (whole(&scene.mix(), 20), Cursor::new(Vec::new()));
    let options = Options::default().tag("TITLE", "Zoë");
    let mut writer = FlacSampleWriter::new(&mut file, options, RATE, 20, 2, None).unwrap();
    writer.write(&samples).and_then(|()| writer.finalize()).unwrap();
    let file = file.into_inner();
    let decode = |bytes: &[u8]| {
        let mut samples = Vec::new();
        FlacSampleReader::new(bytes).unwrap().read_to_end(&mut samples).unwrap();
        samples
    };
    let (_, cleaned, _) = clean("a.FLAC", &file, "100").unwrap();
    assert!(gain_db(&scene, &decode(&cleaned), 20) > 10.0);
    let tags: VorbisComment = read_block(&cleaned[..]).unwrap().unwrap();
    assert_eq!(tags.get("TITLE"), Some("Zoë"));

    let (_, rescued, said) = clean("a.flac", &file[..file.len() / 2], "0").unwrap();
    let rescued = decode(&rescued);
    assert!(said.contains("cut short") && rescued.len() > samples.len() / 3);
    assert!(samples.starts_with(&rescued));
}

#[test]
fn a_dead_battery_loses_no_sample() {
    let samples = LITTLE.samples(&Scene::talkers(2, RATE, 8.0, 3).mix(), 3);
    let whole = LITTLE.wave(&[LITTLE.fmt(1, 3), LITTLE.chunk("data", &samples)]);
    for claim in [0, 6000, 0xffff_ff00] {
        // It stopped in the middle of a sample.
        let mut file = [&whole[..], &[9; 4]].concat();
        file[4..8].copy_from_slice(&LITTLE.number(claim + 36, 4));
        file[40..44].copy_from_slice(&LITTLE.number(claim, 4));
        let (_, rescued, said) = clean("a.wav", &file, "0").unwrap();
        assert!(rescued == whole && said.contains("cut short"), "{claim}: {said}");
    }
    let tagged = [&whole[..], b"ID3", &[0; 2000]].concat();
    assert!(clean("a.wav", &tagged, "0").unwrap() == ("a.wav".into(), whole, String::new()));
}

#[test]
fn lossy_files_come_back_as_float_wav() {
    // Silent frames of MPEG-1 layer III, at 128 kbit/s and 44.1 kHz.
    let mp3 = [&[0xff, 0xfb, 0x90, 0][..], &[0; 413]].concat().repeat(20);
    let (name, wav, _) = clean("a.MP3", &mp3, "100").unwrap();
    assert_eq!((&name[..], &wav[20..28]), ("a.wav", &[3, 0, 2, 0, 0x44, 0xac, 0, 0][..]));
    assert!(wav.ends_with(&LITTLE.chunk("data", &[0; 20 * 1152 * 8])));

    // The loudest and the quietest codes of mu-law.
    let timecode = LITTLE.chunk("bext", &[7; 602]);
    let file =
        LITTLE.wave(&[LITTLE.fmt(7, 1), timecode.clone(), LITTLE.chunk("data", &[0x80, 0xff])]);
    let samples = [32124.0f32 / 32768.0, 0.0].map(f32::to_le_bytes).concat();
    let ending = [timecode, LITTLE.chunk("data", &samples)].concat();
    assert!(clean("a.wav", &file, "100").unwrap().1.ends_with(&ending));
}

#[test]
fn no_sample_is_lifted_to_full_scale() {
    let mut mix = Scene::talkers(2, RATE, 8.0, 4).mix();
    mix.iter_mut().flatten().for_each(|x| *x = (*x * 3.0).clamp(-0.9999, 0.9999));
    let file = LITTLE.wave(&[LITTLE.fmt(1, 2), LITTLE.chunk("data", &LITTLE.samples(&mix, 2))]);
    let (_, cleaned, said) = clean("a.wav", &file, "100").unwrap();
    assert!(said.is_empty() && cleaned != file, "{said}");
    let after = cleaned[44..].as_chunks().0.iter().map(|&word| i32::from(i16::from_le_bytes(word)));
    for (after, before) in after.zip(whole(&mix, 16)) {
        assert!((after - before).abs() < 1 << 15 && after.abs() <= before.abs().max(32_500));
    }
}

#[test]
fn what_cannot_be_read_is_named() {
    let data = LITTLE.chunk("data", &[1; 40]);
    let mut contradictory = LITTLE.fmt(1, 3);
    contradictory[20] = 8;
    for (chunks, cause) in [
        (vec![LITTLE.fmt(0x31, 2), data.clone()], "format tag 0x0031"),
        (vec![LITTLE.fmt(1, 5), data.clone()], "40 bits"),
        (vec![contradictory, data.clone()], "24 bits are not 8 bytes"),
        (vec![data], "no fmt chunk"),
        (vec![LITTLE.fmt(1, 2), LITTLE.chunk("data", &[])], "no samples"),
    ] {
        let said = clean("a.wav", &LITTLE.wave(&chunks), "100").unwrap_err();
        assert!(said.contains(cause), "{said}");
    }
}
