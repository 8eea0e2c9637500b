//! The binary's allocator, in a process whose memory no other test disturbs.

#![cfg(target_os = "linux")]

#[path = "../src/process/allocator.rs"]
mod allocator;

fn resident_mib() -> u64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let size = status.lines().find_map(|line| line.strip_prefix("RssAnon:")?.strip_suffix("kB"));
    size.unwrap().trim().parse::<u64>().unwrap() >> 10
}

#[test]
fn blocks_that_another_thread_frees_do_not_pile_up() {
    // Each setting lasts for the whole process.
    they_are_used_again();
    they_leave_at_once_and_harm_no_neighbour();
}

/// Purges that earlier steps have scheduled would take its blocks along, so it starts itself anew.
#[test]
fn freed_blocks_wait_for_the_next_step_unless_the_user_says_otherwise() {
    const NAME: &str = "freed_blocks_wait_for_the_next_step_unless_the_user_says_otherwise";
    if std::env::var_os(NAME).is_none() {
        let keeps = |settings: &[(&str, &str)]| {
            let mut again = std::process::Command::new(std::env::current_exe().unwrap());
            again
                .arg(NAME)
                .env(NAME, "")
                .envs(settings.iter().copied())
                .output()
                .unwrap()
                .status
                .success()
        };
        return assert_eq!([keeps(&[]), keeps(&[("MIMALLOC_PURGE_DELAY", "10")])], [true, false]);
    }
    allocator::keep_freed();
    let blocks = Vec::from_iter((0..512).map(|_| vec![1u8; 256 << 10]));
    let before = resident_mib();
    drop(blocks);
    for _ in 0..3 {
        std::thread::sleep(std::time::Duration::from_millis(120));
        // mimalloc purges when a segment comes or goes.
        drop(std::hint::black_box(Vec::<u8>::with_capacity(100 << 20)));
    }
    assert!(resident_mib() > before - 16);
}

fn they_are_used_again() {
    allocator::reuse_promptly();
    let (before, (sender, blocks)) = (resident_mib(), std::sync::mpsc::sync_channel(0));
    let reader = std::thread::spawn(move || {
        for _ in 0..24 {
            sender.send(vec![1u8; 4 << 20]).unwrap();
            std::thread::sleep(std::time::Duration::from_millis(60));
        }
        resident_mib()
    });
    blocks.into_iter().for_each(drop);
    assert!(reader.join().unwrap() < before + 32);
}

fn they_leave_at_once_and_harm_no_neighbour() {
    allocator::give_back_promptly();
    let blocks = (1..=64u8).map(|at| vec![at; (2 << 20) + 4097 * usize::from(at)]);
    let (kept, freed): (Vec<_>, Vec<_>) = blocks.partition(|block| block[0] % 2 == 0);
    let before = resident_mib();
    std::thread::spawn(move || drop(freed)).join().unwrap();
    assert!(resident_mib() < before - 48);
    assert!(kept.iter().zip(1..).all(|(block, at)| *block == vec![2 * at; block.len()]));
}
