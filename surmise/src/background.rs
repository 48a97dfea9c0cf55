//! Compiles on a thread of its own, while the VM goes on.

use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};
use std::thread::{self, JoinHandle};
use std::{io, panic};

use crate::{Compiler, Session};

type Job<R> = Box<dyn FnOnce(&mut Session<'_>) -> R + Send>;

/// A thread that runs jobs in order, each of which gives an `R`.
///
/// A job owns a snapshot of all that it reads. The VM collects the results at a safepoint of its
/// own thread and installs them, which checks that their assumptions still hold. Dropping this
/// waits for the job that is running, and forgets the others.
///
/// ```
/// use surmise::ir::Module;
/// use surmise::{Background, Compiler, Options};
///
/// let compiler = Compiler::new(Options::default());
/// let mut background = Background::new(compiler.into(), || println!("code is ready"))?;
/// let Module { declarations, functions } = Module::parse("fn @one() -> i32 {\n return 1\n}")?;
/// background.submit(move |session| session.load(&declarations, &functions[0])?.compile());
/// assert!(background.wait().unwrap().is_ok());
/// assert!(background.finished().is_none());
/// # Ok::<_, Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct Background<R> {
    jobs: Option<Sender<Job<R>>>,
    results: Receiver<R>,
    pending: usize,
    is_dropped: Arc<AtomicBool>,
    thread: Option<JoinHandle<()>>,
}

impl<R: Send + 'static> Background<R> {
    /// Starts the thread. It calls `notify` after each job, as a VM needs to ask for a safepoint.
    ///
    /// # Errors
    /// If the system has no thread to give.
    pub fn new(compiler: Arc<Compiler>, notify: impl Fn() + Send + 'static) -> io::Result<Self> {
        let ((jobs, queue), (finished, results)) = (channel::<Job<R>>(), channel());
        let is_dropped = Arc::new(AtomicBool::new(false));
        let is_unwanted = Arc::clone(&is_dropped);
        let thread = thread::Builder::new().name("surmise".into()).spawn(move || {
            let mut session = compiler.session();
            for job in queue.iter().take_while(|_| !is_unwanted.load(Ordering::Relaxed)) {
                let _ = finished.send(job(&mut session));
                notify();
            }
        })?;
        Ok(Self { jobs: Some(jobs), results, pending: 0, is_dropped, thread: Some(thread) })
    }

    /// Queues `job`.
    pub fn submit(&mut self, job: impl FnOnce(&mut Session<'_>) -> R + Send + 'static) {
        let is_queued = self.jobs.as_ref().is_some_and(|jobs| jobs.send(Box::new(job)).is_ok());
        self.pending += usize::from(is_queued);
    }

    /// The result of the oldest job, if that has ended.
    pub fn finished(&mut self) -> Option<R> {
        self.results.try_recv().ok().inspect(|_| self.pending -= 1)
    }

    /// Waits for the oldest job, if there is one.
    pub fn wait(&mut self) -> Option<R> {
        (self.pending > 0).then(|| self.results.recv().ok())?.inspect(|_| self.pending -= 1)
    }
}

impl<R> Drop for Background<R> {
    fn drop(&mut self) {
        self.is_dropped.store(true, Ordering::Relaxed);
        self.jobs = None;
        if let Some(Err(panic)) = self.thread.take().map(JoinHandle::join)
            && !thread::panicking()
        {
            panic::resume_unwind(panic);
        }
    }
}
