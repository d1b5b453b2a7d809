pub(super) const FINISHED: &str = "finished";
