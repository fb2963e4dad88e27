//! Cleaning up after Ctrl-C or a scheduler's SIGTERM, when destructors do not run.

use std::{
    collections::BTreeMap,
    sync::{Mutex, MutexGuard, Once, PoisonError},
};

use signal_hook::{
    consts::{SIGHUP, SIGINT, SIGTERM, SIGXFSZ},
    iterator::Signals,
    low_level::emulate_default_handler,
};

type Actions = BTreeMap<u64, Box<dyn FnOnce() + Send>>;

static ACTIONS: Mutex<Actions> = Mutex::new(BTreeMap::new());

/// Keeps a clean-up action registered for as long as it lives.
#[derive(Debug)]
#[must_use = "the action is forgotten when this is dropped"]
pub struct OnInterrupt(u64);

/// Runs `action` if a signal ends the process while the returned guard lives.
pub fn on_interrupt(action: impl FnOnce() + Send + 'static) -> OnInterrupt {
    static WATCHER: Once = Once::new();
    WATCHER.call_once(watch_signals);
    let mut actions = actions();
    let key = actions.last_key_value().map_or(0, |(key, _)| key + 1);
    actions.insert(key, Box::new(action));
    OnInterrupt(key)
}

impl Drop for OnInterrupt {
    fn drop(&mut self) {
        actions().remove(&self.0);
    }
}

fn actions() -> MutexGuard<'static, Actions> {
    ACTIONS.lock().unwrap_or_else(PoisonError::into_inner)
}

fn watch_signals() {
    let watched = [SIGINT, SIGTERM, SIGHUP, SIGXFSZ].into_iter().filter(|&signal| !is_ignored(signal));
    let Ok(mut signals) = Signals::new(watched) else { return };
    std::thread::spawn(move || {
        // Once SIGXFSZ is caught, a write past `ulimit -f` fails like one to a full disk.
        if let Some(signal) = signals.forever().find(|&signal| signal != SIGXFSZ) {
            // The lock stays held, so nothing new is registered before the process ends.
            let mut actions = actions();
            std::mem::take(&mut *actions).into_values().for_each(|action| action());
            let _ = emulate_default_handler(signal);
        }
    });
}

/// A signal that `nohup` or the shell told us to ignore must stay ignored.
fn is_ignored(signal: i32) -> bool {
    // SAFETY: all zeros is a valid `sigaction`, and with a null new action the call only reads.
    unsafe {
        let mut current: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut current) == 0 && current.sa_sigaction == libc::SIG_IGN
    }
}
