fn main() {
    // On X11 the editor's thread can outlive its window by a moment, since baseview does not always
    // join it. A host that unloaded the library then would crash.
    if std::env::var("CARGO_CFG_TARGET_OS").is_ok_and(|system| system == "linux") {
        println!("cargo::rustc-link-arg-cdylib=-Wl,-z,nodelete");
    }
    println!("cargo::rerun-if-changed=build.rs");
}
