use std::sync::Mutex;

static NAMES: Mutex<Vec<String>> = Mutex::new(Vec::new());

pub fn join(name: &str) -> usize {
    NAMES.lock().unwrap().push(name.trim().to_owned());
    name.len()
}

pub fn save(text: &str) -> bool {
    std::fs::write(std::env::temp_dir().join("carton.txt"), text.trim()).is_ok()
}

thread_local! {
    static SEEN: std::cell::RefCell<String> = Default::default();
}

pub fn see(name: &str) -> usize {
    SEEN.with(|seen| seen.replace(name.trim().to_owned()));
    name.len()
}

fn latest() -> &'static Mutex<String> {
    static LATEST: Mutex<String> = Mutex::new(String::new());
    &LATEST
}

pub fn greet(name: &str) -> usize {
    *latest().lock().unwrap() = name.trim().to_owned();
    name.len()
}

pub fn export(width: u8) -> u8 {
    std::env::set_var("WIDTH", (width / 2).to_string());
    width
}

pub fn double(count: u8) -> u16 {
    u16::from(count) * 2
}

#[test]
fn results() {
    assert_eq!((join("a"), save("a"), double(2)), (1, true, 4));
}
