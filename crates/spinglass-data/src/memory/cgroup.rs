//! The memory limit that Linux puts on this process, as Slurm, systemd and containers ask it to.

use std::fs::read_to_string;
use std::path::Path;

pub fn limit() -> Option<u64> {
    let [groups, mounts] = ["/proc/self/cgroup", "/proc/self/mountinfo"].map(read_to_string);
    tightest(&groups.ok()?, &mounts.ok()?)
}

/// A limit may be on our own group or on any above it, in either version of the hierarchy.
fn tightest(groups: &str, mounts: &str) -> Option<u64> {
    mounts.lines().filter_map(|mount| limit_under(mount, groups)).min()
}

fn limit_under(mount: &str, groups: &str) -> Option<u64> {
    let has = |list: &str, item: &str| list.split(',').any(|it| it == item);
    let (place, kind) = mount.split_once(" - ")?;
    let (controller, file) = match Vec::from_iter(kind.split(' '))[..] {
        ["cgroup2", ..] => ("", "memory.max"),
        ["cgroup", _, options] if has(options, "memory") => ("memory", "memory.limit_in_bytes"),
        _ => return None,
    };
    let own = groups.lines().find_map(|line| {
        let (controllers, path) = line.split_once(':')?.1.split_once(':')?;
        has(controllers, controller).then_some(Path::new(path))
    })?;
    // A container sees only its own part of the hierarchy, from `root` down.
    let mut fields = place.split(' ').skip(3);
    let (root, folder) = (fields.next()?, Path::new(fields.next()?));
    let groups = own.strip_prefix(root).unwrap_or(Path::new("")).ancestors();
    groups
        .filter_map(|it| read_to_string(folder.join(it).join(file)).ok()?.trim().parse().ok())
        .min()
}

#[cfg(all(test, unix))]
mod tests {
    use std::fs;

    use super::*;

    fn limit_with(groups: &str, root: &str, kind: &str, files: &[(&str, &str)]) -> Option<u64> {
        let folder = tempfile::tempdir().unwrap();
        for (name, content) in files {
            let path = folder.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, format!("{content}\n")).unwrap();
        }
        let at = folder.path().display();
        let mounts =
            format!("1 0 8:1 / / rw - ext4 sda rw\n9 1 0:3 {root} {at} rw shared:4 - {kind}");
        tightest(groups, &mounts)
    }

    #[test]
    fn a_job_s_limit_binds_its_steps() {
        let files = [
            ("slurm/memory.max", "9000"),
            ("slurm/job_7/memory.max", "4000"),
            ("slurm/job_7/step_0/memory.max", "max"),
            ("slurm/job_8/memory.max", "10"),
        ];
        let limit = |groups| limit_with(groups, "/", "cgroup2 cgroup2 rw", &files);
        assert_eq!(limit("0::/slurm/job_7/step_0\n"), Some(4000));
        assert_eq!(limit("0::/\n"), None);
    }

    #[test]
    fn version_1_is_read_inside_and_outside_a_container() {
        let files = [("memory.limit_in_bytes", "8000"), ("job/memory.limit_in_bytes", "500")];
        let limit = |groups, root| limit_with(groups, root, "cgroup cgroup rw,memory", &files);
        assert_eq!(limit("5:cpu:/other\n4:memory:/job\n0::/\n", "/"), Some(500));
        assert_eq!(limit("4:memory:/docker/abc\n", "/docker/abc"), Some(8000));
    }
}
