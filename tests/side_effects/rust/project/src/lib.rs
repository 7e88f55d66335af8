use std::sync::Mutex;

static NAMES: Mutex<Vec<String>> = Mutex::new(Vec::new());

pub fn join(name: &str) -> usize {
    NAMES.lock().unwrap().push(name.trim().to_owned());
    name.len()
}

pub fn save(text: &str) -> bool {
    std::fs::write(std::env::temp_dir().join("carton.txt"), text.trim()).is_ok()
}

pub fn double(count: u8) -> u16 {
    u16::from(count) * 2
}

#[test]
fn results() {
    assert_eq!((join("a"), save("a"), double(2)), (1, true, 4));
}
