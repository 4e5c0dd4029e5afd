//! On small random clouds, a drain moves as many servers as an exhaustive search can.

use std::sync::Arc;

use fastrand::Rng;
use itertools::Itertools;
use placewatch::estate::{Estate, Policy};

use crate::estates::{cloud, compute};
use crate::migrations::{drain_with, sized};
use crate::world::{Edit, with_group};

const SEEDS: u64 = 400;
const ZONES: [&str; 3] = ["az1", "az2", "az2"];

#[derive(Clone, Copy)]
struct Guest {
    /// Cores, and RAM in GiB.
    size: [u64; 2],
    pin: Option<&'static str>,
    is_stopped: bool,
    is_in_group: bool,
}

/// The servers of node1, and the three other hosts.
#[derive(Clone)]
struct Trial {
    guests: Vec<Guest>,
    free: [[u64; 2]; 3],
    is_older: [bool; 3],
    has_member: [bool; 3],
}

impl Trial {
    fn draw(rng: &mut Rng) -> Trial {
        let guest = |rng: &mut Rng| Guest {
            size: [rng.u64(1..=3), rng.u64(1..=8)],
            pin: rng.choice([None, None, None, Some("az1"), Some("az2")]).unwrap(),
            is_stopped: rng.u8(..4) == 0,
            is_in_group: rng.u8(..4) == 0,
        };
        Trial {
            guests: (0..rng.usize(3..=8)).map(|_| guest(rng)).collect(),
            free: [12, 8, 4].map(|cores| [rng.u64(2..=cores), rng.u64(4..=16)]),
            is_older: [0; 3].map(|_| rng.u8(..5) == 0),
            has_member: [false; 3],
        }
    }

    fn estate(&self) -> Estate {
        let server = |(number, guest): (usize, &Guest)| {
            let memory_mib = guest.size[1] * 1024;
            let server = sized(&number.to_string(), "node1", guest.size[0]).with(|it| it.memory_mib = memory_mib);
            let server = server.with_server(|it| Arc::make_mut(&mut it.shape).ram_mib = memory_mib);
            let server = server.with(|it| it.status = if guest.is_stopped { "SHUTOFF" } else { "ACTIVE" }.into());
            guest.pin.into_iter().fold(server, |server, zone| server.pinned(zone))
        };
        let mut estate = cloud(self.guests.iter().enumerate().map(server).collect());
        for at in 0..3 {
            let free = [self.free[at][0], self.free[at][1] * 1024];
            estate.hosts[at + 1].inventories.iter_mut().zip(free).for_each(|(it, free)| it.used = it.capacity - free);
            compute(&mut estate, at + 1).hypervisor_version = if self.is_older[at] { 8 } else { 9 };
        }
        compute(&mut estate, 0).hypervisor_version = 9;
        let members = self.guests.iter().positions(|guest| guest.is_in_group).map(|at| at.to_string()).collect_vec();
        with_group(estate, Policy::AntiAffinity { per_host: 1 }, &members.iter().map(String::as_str).collect_vec())
    }

    /// The cloud after the move, if Nova allows it.
    fn after(&self, guest: usize, host: usize) -> Option<Trial> {
        let (Guest { size, pin, is_stopped, is_in_group }, mut after) = (self.guests[guest], self.clone());
        after.free[host] = [self.free[host][0].checked_sub(size[0])?, self.free[host][1].checked_sub(size[1])?];
        after.has_member[host] |= is_in_group;
        let allowed = pin.is_none_or(|zone| zone == ZONES[host]) && (is_stopped || !self.is_older[host]);
        (allowed && !(is_in_group && self.has_member[host])).then_some(after)
    }

    fn most_moved(&self, first: usize) -> usize {
        if first == self.guests.len() {
            return 0;
        }
        let moved = (0..3).filter_map(|host| self.after(first, host)).map(|after| 1 + after.most_moved(first + 1));
        moved.fold(self.most_moved(first + 1), usize::max)
    }

    /// As Nova's scheduler would: each in turn goes to the host with the most free RAM.
    fn moved_one_by_one(mut self) -> usize {
        let guests = self.guests.len();
        let moves = |guest: &usize| {
            let host = (0..3).filter(|&host| self.after(*guest, host).is_some()).max_by_key(|&host| self.free[host][1]);
            host.and_then(|host| self.after(*guest, host)).map(|after| self = after).is_some()
        };
        (0..guests).filter(moves).count()
    }
}

#[test]
fn a_drain_moves_as_many_servers_as_can_be_moved() {
    let (mut fewer, mut left_on_host, mut can_be_emptied) = (0, 0, 0);
    for seed in 0..SEEDS {
        let trial = Trial::draw(&mut Rng::with_seed(seed));
        let plan = drain_with(&trial.estate(), &[0], false, "");
        plan.moves.iter().fold(trial.clone(), |cloud, it| {
            let after = cloud.after(it.id.parse().unwrap(), it.to["node".len()..].parse::<usize>().unwrap() - 2);
            after.unwrap_or_else(|| panic!("seed {seed}: {it:?} is not allowed"))
        });
        let (most, all) = (trial.most_moved(0), trial.guests.len());
        assert_eq!((plan.moves.len(), plan.blocked.len()), (most, all - most), "seed {seed}");
        let is_fewer = trial.moved_one_by_one() < most;
        fewer += usize::from(is_fewer);
        can_be_emptied += usize::from(most == all);
        left_on_host += usize::from(is_fewer && most == all);
    }
    println!(
        "One by one, fewer moved in {fewer} of {SEEDS}, and {left_on_host} of the {can_be_emptied} hosts that can be emptied were not."
    );
    assert!(fewer > 0 && left_on_host > 0, "these clouds are too easy to show anything");
}
