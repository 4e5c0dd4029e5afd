//! The memory allocator. glibc's keeps what each thread has freed, which adds half again on a large estate.

use mimalloc::MiMalloc;

#[global_allocator]
static ALLOCATOR: MiMalloc = MiMalloc;

/// Each change of a large estate replaces its indexes. Without this, the old ones would stay for another second.
pub fn give_back_freed_memory_at_once() {
    mimalloc::option_set(mimalloc::sys::mi_option_purge_delay, 0);
}
