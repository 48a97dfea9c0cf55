//! Monitors, volatile fields and suspension, with real threads.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread;

use surmise::Target;
use surmise::ir::{Module, Outcome};
use surmise::jit::{Binding, Stack};
use surmise_test_vm::{Machine, Program, Thread};

use crate::harness::{self, compiler};
use crate::managed::{optimized, program, start};

/// Links the whole program as one image, which any thread may run.
fn link(program: &Program, machine: &Machine<'_>, poll: Option<*const ()>) -> harness::Program {
    let Module { declarations, .. } = &program.module;
    let resolve = |symbol| match (declarations.symbol_name(symbol), poll) {
        ("poll", Some(own)) => Some(own as usize),
        (name, _) => {
            if let Binding::Address(address) = machine.binding(name)? {
                Some(address)
            } else {
                None
            }
        }
    };
    let image = compiler(Target::host()).link(declarations, optimized(program), resolve).unwrap();
    harness::Program::linked(program.module.clone(), image)
}

/// Calls each function on a thread of its own, with one shared object.
fn race(text: &str, calls: &[(&str, u64)]) -> Vec<Outcome> {
    let program = program(text);
    let machine = start(&program, &[]);
    let (linked, object) = (link(&program, &machine, None), machine.new_object("Square"));
    let threads: Vec<_> = (2..).take(calls.len()).map(|id| machine.new_thread(id)).collect();
    thread::scope(|scope| {
        let running = calls.iter().zip(&threads).map(|(&(name, count), thread)| {
            let linked = &linked;
            scope.spawn(move || {
                linked.run(name, &[std::ptr::from_ref(thread) as u64, object, count])
            })
        });
        running.collect::<Vec<_>>().into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}

/// `body` runs for each `left` from `n` down to one.
fn repeating(name: &str, body: &str) -> String {
    format!(
        "fn @{name}(o: ref, n: i32) -> i32 {{
        entry:
            jump head
        head:
            left = phi.i32 [entry: n, latch: fewer]
            {body}
            jump latch
        latch:
            fewer = sub left, 1
            branch fewer, head, exit
        exit:
            return result
        }}\n"
    )
}

#[test]
fn a_monitor_lets_one_thread_in_at_a_time() {
    let body = "s = state pc=1 [o]
        lock o, s
        x = load_field.i32 o, offset=16
        result = add x, 1
        store_field o, result, offset=16
        unlock o";
    let outcomes = race(&repeating("count", body), &[("count", 20_000); 3]);
    assert!(outcomes.contains(&Outcome::Returned(vec![60_000])), "{outcomes:?}");
}

/// The reader spins on the volatile field, and sees it whole and after the plain one.
#[test]
fn a_volatile_store_publishes_what_came_before_it() {
    let writer = repeating(
        "write",
        "wide = zext.i64 left
        both = mul wide, 0x100000001
        result = sub n, left
        store_field o, result, offset=16
        store_volatile o, both, offset=24",
    );
    let reader = "fn @read(o: ref, n: i32) -> i32 {
        entry:
            jump head
        head:
            both = load_volatile.i64 o, offset=24
            left = trunc both
            upper = shr_u both, 32
            other = trunc upper
            is_torn = ne left, other
            trap_if is_torn, 16
            branch left, written, head
        written:
            plain = load_field.i32 o, offset=16
            least = sub n, left
            is_stale = lt_s plain, least
            trap_if is_stale, 17
            is_last = eq left, 1
            branch is_last, exit, head
        exit:
            return plain
        }";
    let outcomes = race(&(writer + reader), &[("read", 200_000), ("write", 200_000)]);
    assert_eq!(outcomes, vec![Outcome::Returned(vec![199_999]); 2]);
}

/// Another thread stops a loop, moves its object, reads its stack and invalidates its code.
#[test]
fn a_thread_is_suspended_and_walked_by_another() {
    static HANDSHAKE: Mutex<Option<(Sender<Stack>, Receiver<()>)>> = Mutex::new(None);
    extern "C" fn suspend(thread: &Thread) {
        let (stacks, resumptions) = HANDSHAKE.lock().unwrap().take().unwrap();
        thread.is_asked.store(0, SeqCst);
        stacks.send(Stack::current()).unwrap();
        resumptions.recv().unwrap();
    }
    let program = program(
        "fn @spin(o: ref) {
        entry:
            jump head
        head:
            store_volatile o, 1:i64, offset=16
            s = state pc=4 [o]
            poll s
            jump head
        }",
    );
    let machine = start(&program, &[]);
    let (linked, thread) = (link(&program, &machine, Some(suspend as _)), machine.new_thread(2));
    let ((stacks, suspended), (resume, resumptions)) = (channel(), channel());
    *HANDSHAKE.lock().unwrap() = Some((stacks, resumptions));
    let objects: [[AtomicU64; 3]; 2] = Default::default();
    let [old, new] = objects.each_ref().map(|object| object.as_ptr() as u64);
    let outcome = thread::scope(|scope| {
        let spinning = scope.spawn(|| linked.run("spin", &[&raw const thread as u64, old]));
        while objects[0][2].load(SeqCst) == 0 {
            thread::yield_now();
        }
        thread.is_asked.store(1, SeqCst);
        let stack = suspended.recv().unwrap();
        linked.image.invalidate();
        // SAFETY: the other thread waits in its helper.
        let sources = unsafe {
            stack.visit_roots(|_, bits| if bits == old { new } else { bits });
            stack.abandon_invalid_frames();
            stack.sources()
        };
        resume.send(()).unwrap();
        assert_eq!(
            sources.iter().map(|it| (it.function, it.position)).collect::<Vec<_>>(),
            [(linked.address("spin"), 7)]
        );
        spinning.join().unwrap()
    });
    let Outcome::Deoptimized(frames) = outcome else { panic!("{outcome:?}") };
    assert_eq!((frames[0].checkpoint.offset, &frames[0].values[..]), (4, &[Some(new)][..]));
}
