//! All of the kit's `unsafe`. It runs only in a disposable sandbox, beside code that is trusted
//! with nothing.
//!
//! A signature may ask for a borrow of any length, which no owner in the kit could promise. So a
//! server frees nothing that it lends, and a capture looks at a receiver only during its call.

/// `pointer` is to what is leaked, or to what the current call has borrowed.
pub(crate) fn borrowed<'a, T: ?Sized>(pointer: *const T) -> &'a T {
    // SAFETY: either outlasts the kit's use of it.
    unsafe { &*pointer }
}

/// As [`borrowed`], of what nothing else uses meanwhile.
pub(crate) fn borrowed_alone<'a, T: ?Sized>(pointer: *mut T) -> &'a mut T {
    // SAFETY: it outlasts the kit's use of it, and calls are made one at a time.
    unsafe { &mut *pointer }
}

#[cfg(serving)]
pub use serving::*;

#[cfg(serving)]
mod serving {
    use std::any::type_name;
    use std::ffi::{c_char, c_int, c_long};
    use std::fs::File;
    use std::mem::MaybeUninit;
    use std::os::fd::AsRawFd;
    use std::ptr;
    use std::sync::atomic::AtomicBool;
    use std::sync::atomic::Ordering::Relaxed;

    const OWN_PROGRAM: &str = "/proc/self/exe\0";

    /// A place for one value, known by its type's name, since a type that borrows has no `TypeId`.
    pub struct Loan {
        address: usize,
        name: &'static str,
        is_full: AtomicBool,
    }

    impl Loan {
        pub fn new(address: usize, name: &'static str) -> Self {
            Self { address, name, is_full: AtomicBool::new(true) }
        }

        /// Lends an empty place to `fill`, which may succeed only if it leaves the place full.
        pub(crate) fn filled<T>(fill: impl FnOnce(Self) -> Option<()>) -> Option<T> {
            let mut room = MaybeUninit::<T>::uninit();
            let loan = Self::new(room.as_mut_ptr() as usize, type_name::<T>());
            loan.is_full.store(false, Relaxed);
            fill(loan)?;
            // SAFETY: `fill` succeeded.
            Some(unsafe { room.assume_init() })
        }

        pub(crate) fn place<T>(&self, is_full: bool) -> Option<*mut T> {
            if self.name == type_name::<T>() && self.is_full() == is_full {
                Some(self.address as *mut T)
            } else {
                None
            }
        }

        pub fn is_full(&self) -> bool {
            self.is_full.load(Relaxed)
        }

        pub(crate) fn take<T>(&self) -> Option<T> {
            let place = self.place::<T>(true)?;
            self.is_full.store(false, Relaxed);
            // SAFETY: it held a `T`, and is now marked as empty.
            Some(unsafe { place.read() })
        }

        /// Gives the value back if it is not wanted.
        pub fn fill<T>(&self, value: T) -> Option<T> {
            let Some(place) = self.place::<T>(false) else { return Some(value) };
            self.is_full.store(true, Relaxed);
            // SAFETY: it is room for a `T`, and was empty.
            unsafe { place.write(value) };
            None
        }
    }

    extern "C" {
        fn clock() -> c_long;
        fn dup2(from: c_int, to: c_int) -> c_int;
        fn execv(program: *const c_char, words: *const *const c_char) -> c_int;
        fn pthread_create(
            id: *mut usize,
            options: usize,
            run: extern "C" fn(usize),
            with: usize,
        ) -> c_int;
    }

    /// In microseconds.
    pub(crate) fn processor_time() -> c_long {
        // SAFETY: it takes nothing.
        unsafe { clock() }
    }

    pub(crate) fn print_to(file: &File) {
        // SAFETY: both descriptors are open.
        unsafe { dup2(file.as_raw_fd(), 1) };
    }

    /// A thread of the standard library would take as long to compile as the rest of the server.
    pub(crate) fn start_thread(run: extern "C" fn(usize)) {
        // SAFETY: the function takes what it is given.
        unsafe { pthread_create(&mut 0, 0, run, 0) };
    }

    /// Returns only if this process could not be replaced by its own program.
    pub(crate) fn execute_again() {
        let program = OWN_PROGRAM.as_ptr().cast();
        // SAFETY: the name and the list both end as C expects.
        unsafe { execv(program, [program, ptr::null()].as_ptr()) };
    }
}
