//! What compiled code calls. Most log their name, so that a test sees which slow paths ran.

use std::sync::atomic::{AtomicI32, AtomicUsize, Ordering::SeqCst};

use surmise::jit::Stack;

use crate::classes::Class;
use crate::{CLASSES, Machine, Thread};

/// What a recursive lock adds to its word.
const RECURSION: i32 = 1 << 16;

pub(crate) fn address(name: &str) -> Option<usize> {
    let helper = match name {
        "allocate" => allocate as *const (),
        "poll" => poll as _,
        "collect" => collect as _,
        "relocate" => relocate as _,
        "invalidate" => invalidate as _,
        "trace" => trace as _,
        "observe" => observe as _,
        "count" => count as _,
        "cards" => cards as _,
        "marking" => marking as _,
        "mark" => mark as _,
        "lock" => lock as _,
        "unlock" => unlock as _,
        "resolve" => resolve as _,
        "initialize" => initialize as _,
        "is_subclass" => is_subclass as _,
        _ => return None,
    };
    Some(helper as usize)
}

fn logged<'a>(thread: &'a Thread, event: &str) -> &'a Machine<'a> {
    thread.machine().log(event);
    thread.machine()
}

/// Does what any helper may that has a state.
fn count_down(thread: &Thread) {
    if thread.invalidation_countdown.fetch_sub(1, SeqCst) == 1 {
        thread.machine().invalidate();
    }
}

extern "C" fn observe(thread: &Thread, value: u64) {
    thread.machine().observe(value);
}

extern "C" fn allocate(thread: &Thread, _bytes: i32) -> usize {
    logged(thread, "allocate").allocate(1).map_or(0, |objects| objects[0])
}

extern "C" fn poll(thread: &Thread) {
    count_down(thread);
    let machine = logged(thread, "poll");
    thread.is_asked.store(machine.collects_always().into(), SeqCst);
    machine.collect();
}

extern "C" fn collect(thread: &Thread) {
    count_down(thread);
    thread.machine().collect();
}

extern "C" fn relocate(thread: &Thread) {
    thread.machine().collect();
}

extern "C" fn invalidate(thread: &Thread) {
    thread.is_changed.store(1, SeqCst);
    logged(thread, "invalidate").invalidate();
}

extern "C" fn trace(thread: &Thread) {
    let machine = thread.machine();
    // SAFETY: the stack is this thread's.
    for frame in unsafe { Stack::current().sources() } {
        machine.log(&format!("{}:{}", machine.name_of(frame.function), frame.position));
    }
}

extern "C" fn count(thread: &Thread) -> i32 {
    thread.machine().counter.fetch_add(1, SeqCst) + 1
}

extern "C" fn cards(thread: &Thread) -> i32 {
    thread.machine().heap.cards.iter().map(|card| i32::from(card.take())).sum()
}

extern "C" fn marking(thread: &Thread) {
    thread.is_marking.store(1, SeqCst);
}

extern "C" fn mark(thread: &Thread, value: u64) -> u64 {
    logged(thread, "mark");
    value
}

extern "C" fn lock(thread: &Thread, object: &[AtomicI32; 3]) {
    count_down(thread);
    logged(thread, "lock");
    if object[2].load(SeqCst) % RECURSION == thread.id {
        object[2].fetch_add(RECURSION, SeqCst);
        return;
    }
    while object[2].compare_exchange(0, thread.id, SeqCst, SeqCst).is_err() {
        std::thread::yield_now();
    }
}

extern "C" fn unlock(thread: &Thread, object: &[AtomicI32; 3]) {
    logged(thread, "unlock");
    object[2].fetch_sub(RECURSION, SeqCst);
}

extern "C" fn resolve(thread: &Thread, cell: &AtomicUsize) -> i32 {
    count_down(thread);
    let machine = logged(thread, "resolve");
    machine.collect();
    let is_good = std::ptr::eq(cell, &machine.cells[0]);
    if is_good {
        cell.store(machine.root.get() as usize, SeqCst);
    }
    is_good.into()
}

extern "C" fn initialize(thread: &Thread, class: &Class) -> i32 {
    count_down(thread);
    logged(thread, "initialize").collect();
    let succeeds = i32::from(CLASSES[class.index].name != "Other");
    class.status.store(succeeds, SeqCst);
    succeeds
}

extern "C" fn is_subclass(class: &Class, target: &Class) -> i32 {
    CLASSES[class.index].is_subclass(&CLASSES[target.index]).into()
}
