//! Starts a program in a network of its own, in which the test can still listen.
//!
//! A socket stays in the network in which it was made. So the new process makes the model's
//! socket, and hands it to the test over its stdin.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::File;
use std::io::{IoSliceMut, Write};
use std::mem::MaybeUninit;
use std::net::TcpListener;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command};
use std::time::Duration;

use rustix::net::{RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, recvmsg};
use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process_group, waitid};
use tempfile::TempDir;

use crate::outside::interop;
use crate::sandbox::Ran;

/// The model's port. It is free in each new network, so settings can name it ahead of a run.
pub(super) const PORT: u16 = 18080;

/// Its arguments are Python, [`HAND_OVER`], the port, and then the program with its own.
const ENTER: &str = r#"
PATH=/usr/sbin:/usr/bin:/sbin:/bin ip link set lo up
"$1" -I -S -c "$2" "$3"
shift 3
read -r checked
exec "$@" < /dev/null
"#;

const HAND_OVER: &str = r#"
import socket, sys
listener = socket.create_server(("127.0.0.1", int(sys.argv[1])))
socket.send_fds(socket.socket(fileno=0), [b"."], [listener.fileno()])
"#;

/// Looks at a process without reaping it, so no other takes its id before its group is ended.
const PEEK: WaitIdOptions = WaitIdOptions::EXITED
    .union(WaitIdOptions::NOHANG)
    .union(WaitIdOptions::NOWAIT);

/// A running program. Dropping it ends the program and its process group.
pub(super) struct Isolated {
    child: Child,
    /// Holds `stdout` and `stderr`. Pipes would stay open for as long as any descendant lives.
    output: TempDir,
}

impl Isolated {
    /// Starts the program with no variables but these. Also gives the socket at [`PORT`].
    pub(super) fn start(
        program: &Path,
        args: &[&str],
        folder: &Path,
        variables: &BTreeMap<String, OsString>,
    ) -> (Self, TcpListener) {
        let output = tempfile::tempdir().unwrap();
        let (mut ours, theirs) = UnixStream::pair().unwrap();
        let child = Command::new("/usr/bin/unshare")
            .args(["-rn", "/bin/sh", "-ec", ENTER, "sh"])
            .arg(interop().join("py/bin/python"))
            .args([HAND_OVER, &PORT.to_string()])
            .arg(program)
            .args(args)
            .env_clear()
            .envs(variables)
            .current_dir(folder)
            .process_group(0)
            .stdin(OwnedFd::from(theirs))
            .stdout(File::create(output.path().join("stdout")).unwrap())
            .stderr(File::create(output.path().join("stderr")).unwrap())
            .spawn()
            .unwrap();
        let isolated = Self { child, output };

        let Some(listener) = receive_listener(&ours) else {
            panic!("no network was made: {:#?}", isolated.end());
        };
        assert_eq!(isolated.interfaces(), ["lo"], "the network is not closed");
        ours.write_all(b"checked\n").unwrap();
        (isolated, listener)
    }

    fn interfaces(&self) -> Vec<String> {
        let table = std::fs::read_to_string(format!("/proc/{}/net/dev", self.child.id())).unwrap();
        let rows = table.lines().filter_map(|line| line.split_once(':'));
        rows.map(|(name, _)| name.trim().to_owned()).collect()
    }

    pub(super) fn has_ended(&self) -> bool {
        let id = WaitId::Pid(Pid::from_child(&self.child));
        waitid(id, PEEK).unwrap().is_some()
    }

    /// Ends whatever still runs, and gives what the program left.
    pub(super) fn end(mut self) -> Ran {
        Ran {
            code: self.stop(),
            stdout: self.written("stdout"),
            stderr: self.written("stderr"),
        }
    }

    /// Gives the exit code. A process that was reaped before gets no signal.
    fn stop(&mut self) -> Option<i32> {
        let id = Pid::from_child(&self.child);
        if waitid(WaitId::Pid(id), PEEK).is_ok() {
            let _ = kill_process_group(id, Signal::KILL);
        }
        self.child.wait().ok()?.code()
    }

    fn written(&self, stream: &str) -> String {
        let bytes = std::fs::read(self.output.path().join(stream)).unwrap();
        String::from_utf8_lossy(&bytes).into_owned()
    }
}

impl Drop for Isolated {
    fn drop(&mut self) {
        self.stop();
    }
}

fn receive_listener(stream: &UnixStream) -> Option<TcpListener> {
    let limit = Duration::from_secs(60);
    stream.set_read_timeout(Some(limit)).unwrap();
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut control = RecvAncillaryBuffer::new(&mut space);
    let mut byte = [0];
    let mut data = [IoSliceMut::new(&mut byte)];
    recvmsg(stream, &mut data, &mut control, RecvFlags::CMSG_CLOEXEC).ok()?;
    let RecvAncillaryMessage::ScmRights(mut sockets) = control.drain().next()? else {
        return None;
    };
    sockets.next().map(TcpListener::from)
}
