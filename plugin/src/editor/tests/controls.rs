//! Every control, and the parameter that it changes.

use egui::{Key, Role, vec2};
use egui_kittest::kittest::NodeT;

use super::*;

#[test]
fn each_job_is_one_click_and_is_offered_once() {
    for (job, [mics, source, sources]) in [
        ("Remove bleed between two mics", ["Channels", "De-bleed", "Auto"]),
        ("Clean this mic with a sidechain", ["Track + Sidechain", "De-bleed", "Auto"]),
        ("Split a stereo recording", ["Channels", "All", "3"]),
    ] {
        let mut user = User::new(2);
        user.click(job);
        assert_eq!(
            user.gestures(),
            [
                format!("Mics = {mics}"),
                format!("Source = {source}"),
                format!("Sources = {sources}")
            ]
        );
        user.screen = open(&user.params, &user.host);
        assert!(user.shows("Spectrogram") && !user.shows(job));
        user.click("Jobs");
        user.click("Skip");
        assert!(user.shows("Spectrogram") && user.gestures().is_empty());
    }
}

#[test]
fn every_choice_sets_its_parameter_and_its_name_resets_it() {
    let mut user = User::expert(4);
    for (name, values) in [
        ("Source", &["Auto", "All", "De-bleed", "1", "2", "3", "4"][..]),
        ("Mics", &["Auto", "Channels", "Track + Sidechain"]),
        ("Output", &["As recorded", "Centred"]),
        ("Latency", &["Full", "Low"]),
        ("Sources", &["Auto", "2", "3", "4"]),
        ("Stem Buses", &["Off", "On"]),
    ] {
        for value in values {
            user.click(&format!("{name}: {value}"));
            assert_eq!(user.gestures(), [format!("{name} = {value}")]);
        }
        user.click_at(user.centre(&format!("{name}: reset")), 2);
        assert_eq!(user.gestures(), [format!("{name} = {}", values[0])]);
    }
}

#[test]
fn every_switch_turns_on_and_off() {
    let mut user = User::expert(4);
    let strips = (1..=4).flat_map(|n| [format!("Mute {n}"), format!("Solo {n}")]);
    for name in strips.chain(["Hold", "Bypass", "Removed Only"].map(String::from)) {
        for value in ["On", "Off"] {
            user.click(&name);
            assert_eq!(user.gestures(), [format!("{name} = {value}")]);
        }
    }
}

#[test]
fn bases_are_greyed_unless_the_method_has_them() {
    let mut user = User::expert(2);
    for (method, has_bases) in
        [("AuxIVA", false), ("ILRMA", true), ("FastMNMF", true), ("Auto", false)]
    {
        user.click("Method");
        user.click(method);
        assert_eq!(user.gestures(), [format!("Method = {method}")]);
        user.drag("Bases", vec2(0.0, -50.0), Modifiers::NONE);
        assert_eq!(user.gestures().len(), usize::from(has_bases), "{method}");
        assert_eq!(user.screen.get_by_label("Bases").accesskit_node().is_disabled(), !has_bases);
    }
}

#[test]
fn every_knob_and_fader_drags_drags_finely_takes_typing_and_resets() {
    let mut user = User::expert(4);
    user.click("Method");
    user.click("ILRMA");
    user.gestures();
    let gain =
        |n| (format!("Gain {n}"), vec2(-200.0, 0.0), "-36.0 dB", "-6,5db", "-6.5 dB", "0.0 dB");
    let knobs = [
        ("Amount".into(), vec2(0.0, 40.0), "80 %", "35", "35 %", "100 %"),
        ("Iterations".into(), vec2(0.0, -40.0), "10", "7", "7", "Auto"),
        ("Bases".into(), vec2(0.0, -50.0), "8", "12", "12", "Auto"),
        ("Window".into(), vec2(100.0, 0.0), "256 ms", "1000 ms", "1024 ms", "Auto"),
        ("Memory".into(), vec2(0.0, -100.0), "30 s", "45s", "45 s", "Auto"),
    ];
    for (name, by, dragged, typed, read, default) in knobs.into_iter().chain((1..=4).map(gain)) {
        user.drag(&name, by, Modifiers::NONE);
        assert_eq!(user.gestures(), [format!("{name} = {dragged}")]);
        let value = format!("{name}: value");
        user.type_into(&value, typed, Key::Enter);
        assert_eq!(user.gestures(), [format!("{name} = {read}")]);
        for (text, end) in [("3", Key::Escape), ("loud", Key::Enter), ("NaN", Key::Enter)] {
            user.type_into(&value, text, end);
            assert!(user.gestures().is_empty(), "{name}: {text}");
        }
        user.click_at(user.centre(&name), 2);
        assert_eq!(user.gestures(), [format!("{name} = {default}")]);
    }
    user.drag("Amount", vec2(0.0, 40.0), Modifiers::SHIFT);
    assert_eq!(user.gestures(), ["Amount = 98 %"]);
}

#[test]
fn clicking_a_strip_selects_its_source_and_again_goes_back() {
    let mut user = User::expert(2);
    user.click("Source: De-bleed");
    user.gestures();
    for (source, value) in [(2, "2"), (1, "1"), (1, "De-bleed")] {
        user.click(&format!("Select source {source}"));
        assert_eq!(user.gestures(), [format!("Source = {value}")]);
    }
}

#[test]
fn names_and_the_fold_are_saved_with_the_project() {
    let (mut user, name) = (User::expert(2), "Zoë \"<b>\" \\ {0}");
    user.type_into("Name 2", name, Key::Enter);
    user.params.remembered().size = [900.0, 700.0];
    let reopened = UnbraidParams::default();
    reopened.deserialize_fields(&user.params.serialize_fields());
    assert_eq!(*reopened.remembered(), *user.params.remembered());
    assert!(reopened.remembered().names == ["", name, "", ""] && user.shows("Stem Buses"));
    assert_eq!(
        nice_plug::editor::Editor::size(&crate::Editor::new(reopened.into()).unwrap()).width,
        900
    );
    user.click("More");
    assert!(!user.shows("Stem Buses"));
}

#[test]
fn at_the_smallest_size_every_control_has_room_and_a_tooltip_of_one_line() {
    let mut user = User::expert(4);
    let controls =
        [Role::Button, Role::Slider].into_iter().flat_map(|role| user.screen.get_all_by_role(role));
    let named = controls.filter_map(|node| Some((node.accesskit_node().label()?, node.rect())));
    let controls: Vec<_> = named.collect();
    assert!(controls.len() > 70);
    for (name, rect) in &controls {
        assert!(
            rect.size().min_elem() > 11.0 && rect.max.x < SMALLEST[0] && rect.max.y < SMALLEST[1],
            "{name}"
        );
        let under = controls
            .iter()
            .filter(|other| other.1.intersects(rect.shrink(0.5)) && !other.0.starts_with("Select"));
        assert!(name.starts_with("Select") || under.count() == 1, "{name}");
        user.screen.remove_cursor();
        user.settle();
        user.screen.hover_at(rect.center());
        (0..2).for_each(|_| user.settle());
        let lines: Vec<_> =
            user.screen.get_all_by_role(Role::Label).map(|node| node.rect().height()).collect();
        assert!(lines.len() == 2 && lines.iter().all(|&height| height < 22.0), "{name}: {lines:?}");
    }
}
