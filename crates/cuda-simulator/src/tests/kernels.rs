//! Launches that a GPU would get wrong without a word.

use super::*;
use crate::description::simulator_describe_next_launch;
use crate::graph::{cuGraphInstantiateWithFlags, cuGraphLaunch};

#[test]
fn faulty_launches_are_refused_with_their_cause() {
    let _turn = start();
    let [out, values, bias, wide] = [8, 8, 2, 256].map(|len| upload(&vec![0f32; len]));
    let one_unit_twice = upload(&[0u32, 0, 1, 1, 0, 0, 1, 1]);
    let on_host = [0f32; 8];
    let launches: [(&CStr, u32, &[u64], &str); _] = [
        (c"combine", 0, &[out, ONE, ONE, values], "no GPU runs 0 blocks"),
        (c"combine", 8, &[out, ONE, ONE, values, 1], "too many arguments"),
        (c"combine", 8, &[out, values, ONE, values], "too wide"),
        (c"combine", 8, &[out, ONE, ONE, on_host.as_ptr() as u64], "in no allocation"),
        (c"combine", 9, &[out, ONE, ONE, values], "past the end"),
        (c"combine", 8, &[out, ONE, ONE, bias], "past the end"),
        (c"combine", 8, &[out, ONE, ONE, 0], "past the end"),
        (c"combine", 1, &[out, ONE, ONE, values + 1], "out of line"),
        (c"combine", 8, &[out, ONE, ONE, out], "overlaps"),
        (c"activate", 2, &[out, bias, one_unit_twice, 2, 3], "two threads race"),
        (c"barrier_for_some", 256, &[5], "only some lanes"),
        (c"barrier_for_some", 256, &[32], "only some warps"),
        (c"shuffle_for_some", 256, &[5], "only some lanes"),
        (c"stale_shared", 512, &[out], "none has written"),
        (c"sum_of_blocks", 512, &[out], "two blocks race"),
        (c"pass_after_shuffle", 256, &[wide], "two threads race"),
    ];
    for (kernel, threads, arguments, fault) in launches {
        assert_ne!(launch(0, kernel, threads, arguments), Status::Success, "{fault}");
        assert!(last_reason().contains(fault), "expected {fault}, not {}", last_reason());
    }
    succeeds(launch(0, c"combine", 8, &[out, ONE, ONE, values]));
}

#[test]
fn a_described_launch_is_held_to_its_kernel_s_types_and_to_its_own_lengths() {
    let _turn = start();
    let [out, values] = [upload(&[0f32; 8]), upload(&[0f32; 8])];
    let descriptions = [
        (c"size_t\nOut<float> 32\nfloat\nfloat", "takes 5 parameters"),
        (c"size_t\nOut<float> 32\nsize_t\nfloat\nIn<float> 32", "size_t for float keep"),
        (c"size_t\nIn<float> 32\nfloat\nfloat\nIn<float> 32", "In<float> for Out<float>"),
        (c"size_t\nOut<float> 28\nfloat\nfloat\nIn<float> 32", "past the end"),
    ];
    for (description, fault) in descriptions {
        // SAFETY: it is a C string.
        unsafe { simulator_describe_next_launch(description.as_ptr()) };
        assert_ne!(launch(0, c"combine", 8, &[out, ONE, ONE, values]), Status::Success);
        assert!(last_reason().contains(fault), "expected {fault}, not {}", last_reason());
    }
}

#[test]
fn a_grid_or_its_shared_memory_must_be_within_the_limits() {
    let _turn = start();
    let clear = |blocks, size, shared| launch_grid(0, c"clear", [blocks, size, shared], &[0]);
    succeeds(clear(1, 1024, 48 << 10));
    for status in [clear(1 << 31, 32, 0), clear(1, 2048, 0), clear(1, 32, 49 << 10)] {
        assert_eq!(status, Status::InvalidValue);
    }
}

#[test]
fn a_graph_runs_only_when_launched_and_its_calls_must_wait_for_what_they_read() {
    let _turn = start();
    for (waits, outcome) in [(true, Status::Success), (false, Status::LaunchFailed)] {
        let [one, middle, out] = [1f32, 0.0, 0.0].map(|value| upload(&[value]));
        let (first, second) = (captured_stream(), stream());
        succeeds(join(second, first));
        succeeds(add(first, middle, one));
        if waits {
            succeeds(join(second, first));
        }
        succeeds(add(second, out, middle));
        succeeds(join(first, second));
        let graph = made(|out| cuStreamEndCapture(first, out));
        assert_eq!(cuGraphLaunch(graph, first), Status::InvalidHandle);
        let graph = made(|out| cuGraphInstantiateWithFlags(out, graph, 0));
        assert_eq!(download(middle), [0.0]);
        assert_eq!(cuGraphLaunch(graph, first), outcome);
        assert_eq!(download(out), [f32::from(waits)]);
    }
}
