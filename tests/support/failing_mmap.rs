//! A library for `LD_PRELOAD`, with which the Java tests fail one of the engine's allocations.
//!
//! The file that `MMAP_COUNTDOWN` names holds a number. Each page that is mapped lowers it, and the
//! one that finds it zero fails and deletes the file.

#![cfg(target_os = "linux")]
#![allow(unsafe_code)]

use std::ffi::{c_int, c_void};
use std::sync::Mutex;

static TURN: Mutex<()> = Mutex::new(());

fn is_due() -> Option<bool> {
    let _turn = TURN.lock();
    let path = std::env::var_os("MMAP_COUNTDOWN")?;
    match std::fs::read_to_string(&path).ok()?.parse::<u64>().ok()? {
        0 => std::fs::remove_file(path).ok().map(|()| true),
        left => std::fs::write(path, (left - 1).to_string()).ok().map(|()| false),
    }
}

/// # Safety
///
/// As for the C library's function, which this replaces.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mmap64(
    address: *mut c_void,
    len: usize,
    protection: c_int,
    flags: c_int,
    file: c_int,
    offset: i64,
) -> *mut c_void {
    // The JVM reserves its memory first, and then maps it at a fixed address.
    let is_page = address.is_null()
        && protection == libc::PROT_READ | libc::PROT_WRITE
        && flags == libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
    // No address space is this large, so the kernel itself refuses.
    let len = if is_page && is_due() == Some(true) { 1 << 62 } else { len };
    // SAFETY: the caller has vouched for the arguments.
    unsafe { libc::syscall(libc::SYS_mmap, address, len, protection, flags, file, offset) as _ }
}
