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
