//! The built plugin's editor in a real window.

#![cfg(all(target_os = "linux", target_env = "gnu"))]

use std::time::Duration;

use unbraid_synth::Scene;
use unbraid_tests::{Host, RenderMode};
use x11rb::connection::Connection;
use x11rb::protocol::xproto::{ConnectionExt, CreateWindowAux, ImageFormat, WindowClass};

const TIMES: usize = 200;
const BLOCK: usize = 1600;
/// baseview 0.4.2 never frees the keyboard map of an X11 window, which takes 81 kB.
const KEYMAP_KB: usize = 88;

/// The process's threads, its open files, and the kB that it has allocated.
fn resources() -> [usize; 3] {
    let count = |folder| std::fs::read_dir(folder).unwrap().count();
    // SAFETY: it takes nothing, and only reads the allocator's counters.
    let heap = unsafe { libc::mallinfo2() };
    [count("/proc/self/task"), count("/proc/self/fd"), (heap.uordblks + heap.hblkhd) / 1000]
}

#[test]
#[ignore = "needs a screen: xvfb-run cargo test --release --test window -- --ignored"]
fn opening_and_closing_200_times_during_playback_keeps_nothing_of_the_editor_and_changes_no_sample()
{
    let (screen, index) = x11rb::connect(None).unwrap();
    let (parent, root) = (screen.generate_id().unwrap(), screen.setup().roots[index].root);
    screen
        .create_window(
            0,
            parent,
            root,
            0,
            0,
            600,
            400,
            0,
            WindowClass::INPUT_OUTPUT,
            0,
            &CreateWindowAux::new().background_pixel(0),
        )
        .unwrap();
    screen.map_window(parent).unwrap().check().unwrap();
    let is_drawn = || {
        let image = screen.get_image(ImageFormat::Z_PIXMAP, parent, 0, 0, 200, 50, !0).unwrap();
        image.reply().unwrap().data.chunks(4).any(|pixel| pixel[..3].iter().all(|&x| x > 200))
    };

    let mix = Scene::talkers(2, 16_000, 20.0, 1).mix();
    let mut teacher = Host::with(&[("Source", "1")]).unwrap();
    teacher.bounce(&mix, 16_000, BLOCK).unwrap();
    // Held, so that the learner's own memory and threads do not hide a leak.
    teacher.set("Hold", "On").unwrap();
    let (project, mut seen) = (teacher.save().unwrap(), Vec::new());
    let [plain, watched] = [false, true].map(|with_editor| {
        let (mut host, mut inputs, mut outputs) =
            (Host::load().unwrap(), [mix.clone()], [mix.clone()]);
        host.restore(&project).unwrap();
        host.start(16_000, BLOCK, RenderMode::Realtime).unwrap();
        for start in (0..TIMES).map(|turn| turn * BLOCK) {
            let mut play = |host: &mut Host| {
                host.process(&mut inputs, &mut outputs, start..start + BLOCK).unwrap();
                assert!(
                    !with_editor
                        || (0..2000).any(|_| {
                            std::thread::sleep(Duration::from_millis(5));
                            is_drawn()
                        })
                );
            };
            if with_editor {
                host.with_editor(parent, play).unwrap();
                seen.push(resources());
            } else {
                play(&mut host);
            }
        }
        outputs
    });
    assert!(plain == watched);
    drop(teacher);
    assert_eq!(
        unbraid_tests::plugin_threads(),
        Some(0),
        "an editor must not keep its plugin alive"
    );
    // The graphics driver settles during the first few.
    let least =
        |part: &[[usize; 3]]| [0, 1, 2].map(|i| part.iter().map(|now| now[i]).min().unwrap());
    let (early, late) = (least(&seen[20..40]), least(&seen[TIMES - 20..]));
    println!("threads, files and kB: {early:?} early, {late:?} late");
    assert!(
        late[0] <= early[0] && late[1] <= early[1] && late[2] < early[2] + (TIMES - 40) * KEYMAP_KB
    );
}
