//! A progress bar on standard error, if that is a terminal.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread::JoinHandle;
use std::time::Duration;

use fyke::order::Progress;
use indicatif::ProgressStyle;

const TICK: Duration = Duration::from_millis(150);

/// The bar goes when this is dropped. A run that is over before the first tick never shows one.
pub struct ProgressBar(Option<(mpsc::Sender<()>, JoinHandle<()>)>);

impl ProgressBar {
    /// `is_wanted` is false when results stream to the same terminal.
    pub fn show(progress: Progress, is_wanted: bool) -> Self {
        let bar = progress
            .total()
            .map_or_else(indicatif::ProgressBar::no_length, indicatif::ProgressBar::new);
        if bar.is_hidden() || !is_wanted {
            return Self(None);
        }
        let template = match progress.total() {
            Some(_) => "{wide_bar} {bytes} of {total_bytes}, {eta} left",
            None => "{spinner} {bytes} read, {bytes_per_sec}",
        };
        bar.set_style(
            ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar()),
        );
        let (stop, stopped) = mpsc::channel();
        let ticker = std::thread::spawn(move || {
            while stopped.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
                bar.set_position(progress.done());
            }
            bar.finish_and_clear();
        });
        Self(Some((stop, ticker)))
    }
}

impl Drop for ProgressBar {
    fn drop(&mut self) {
        if let Some((stop, ticker)) = self.0.take() {
            drop(stop);
            let _ = ticker.join();
        }
    }
}
