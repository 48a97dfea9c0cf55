//! A signal that is not a trap goes where it would have gone without Surmise.

use std::ffi::c_int;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitStatus};
use std::sync::atomic::{AtomicBool, Ordering};

use surmise::ir::{Outcome, TrapCode};

use crate::harness::{Guarded, Program};

const HANDLED: c_int = 42;

/// Runs `body` in a process of its own, by starting the current test again.
fn in_child(body: impl FnOnce()) -> ExitStatus {
    if std::env::var_os("SURMISE_TEST_CHILD").is_some() {
        body();
        std::process::exit(0);
    }
    // Under an emulator, the child needs one too.
    let runner = std::env::var(cfg_select! {
        target_arch = "arm" => "CARGO_TARGET_ARMV7_UNKNOWN_LINUX_GNUEABIHF_RUNNER",
        target_arch = "aarch64" => "CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER",
        _ => "CARGO_TARGET_X86_64_UNKNOWN_LINUX_GNU_RUNNER",
    });
    let mut command = Command::new("sh");
    command.args(["-c", "ulimit -c 0; exec \"$@\"", "sh"]);
    command
        .args(runner.unwrap_or_default().split_whitespace())
        .arg(std::env::current_exe().unwrap());
    command.args(["--exact", std::thread::current().name().unwrap()]);
    command.env("SURMISE_TEST_CHILD", "1").output().unwrap().status
}

/// Installs `previous`, sees that it misses a trap, and then calls `name` on a guard page.
fn fault_in(name: &str, previous: libc::sighandler_t) {
    extern "C" fn host(address: *const u8) {
        // SAFETY: the read is meant to fault, which ends the process.
        unsafe { address.read_volatile() };
    }
    let text = "
        fn @trapping(p: ptr) -> i32 {
            x = load.i32 p, trap=out_of_bounds
            return x
        }
        fn @unmarked(p: ptr) -> i32 {
            x = load.i32 p
            return x
        }
        fn @in_host(p: ptr) {
            call @host(p): (ptr) c
            return
        }";
    // SAFETY: the handler takes a signal number, and only ends the process.
    unsafe { libc::signal(libc::SIGSEGV, previous) };
    let (program, mut memory) = (Program::new(text, &[("host", host as _)]), Guarded::new());
    let guard = memory.address() + Guarded::SIZE as u64;
    assert_eq!(program.run("trapping", &[guard]), Outcome::Trapped(TrapCode::OUT_OF_BOUNDS));
    IS_EXPECTED.store(true, Ordering::SeqCst);
    program.run(name, &[guard]);
}

static IS_EXPECTED: AtomicBool = AtomicBool::new(false);

extern "C" fn exit_on_signal(_: c_int) {
    let status = if IS_EXPECTED.load(Ordering::SeqCst) { HANDLED } else { 1 };
    // SAFETY: `_exit` may be called in a signal handler.
    unsafe { libc::_exit(status) }
}

#[test]
fn a_fault_in_the_host_reaches_the_previous_handler() {
    let status = in_child(|| fault_in("in_host", exit_on_signal as *const () as usize));
    assert_eq!(status.code(), Some(HANDLED));
}

#[test]
fn a_fault_without_a_trap_code_reaches_the_previous_handler() {
    let status = in_child(|| fault_in("unmarked", exit_on_signal as *const () as usize));
    assert_eq!(status.code(), Some(HANDLED));
}

#[test]
fn without_a_previous_handler_a_fault_kills_the_process() {
    assert_eq!(in_child(|| fault_in("in_host", libc::SIG_DFL)).signal(), Some(libc::SIGSEGV));
}
