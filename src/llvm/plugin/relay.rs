//! Brings the plug-in's requests to the satsel that started llc.
//!
//! That satsel listens at a socket in a folder of its own. The plug-in's child, which is told the
//! path, only passes lines on.

use std::io::{self, BufRead, BufReader, Write};
#[cfg(unix)]
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::Path;

use super::protocol::{Request, Response};

/// What `compile` gives, which runs llc with these options for the plug-in. Meanwhile this thread
/// answers the requests.
#[cfg(unix)]
pub fn answering<T: Send>(
    compile: impl FnOnce(&str) -> T + Send,
    mut answer: impl FnMut(Request) -> Response,
) -> io::Result<T> {
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("s");
    let listener = UnixListener::bind(&path)?;
    let options =
        shlex::try_join(["--relay", &path.to_string_lossy()]).map_err(io::Error::other)?;
    std::thread::scope(|scope| {
        let compiling = scope.spawn(|| {
            let result = compile(&options);
            // If llc never asked anything, this ends the wait for it.
            drop(UnixStream::connect(&path));
            result
        });
        let served = listener.accept().and_then(|(stream, _)| {
            BufReader::new(&stream).lines().try_for_each(|line| {
                let response = answer(serde_json::from_str(&line?)?);
                (&stream).write_all((serde_json::to_string(&response)? + "\n").as_bytes())
            })
        });
        drop(listener);
        let result = compiling.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        served.map(|()| result)
    })
}

/// Sends each line of standard input to the socket at `path`, and writes the line that comes back.
#[cfg(unix)]
pub fn relay(path: &Path) -> io::Result<()> {
    let stream = UnixStream::connect(path)?;
    let mut answers = BufReader::new(&stream).lines();
    io::stdin().lock().lines().try_for_each(|line| {
        (&stream).write_all((line? + "\n").as_bytes())?;
        let answer = answers.next().ok_or(io::ErrorKind::UnexpectedEof)??;
        io::stdout().write_all((answer + "\n").as_bytes())
    })
}

#[cfg(not(unix))]
pub fn answering<T>(
    _: impl FnOnce(&str) -> T,
    _: impl FnMut(Request) -> Response,
) -> io::Result<T> {
    Err(io::ErrorKind::Unsupported.into())
}

#[cfg(not(unix))]
pub fn relay(_: &Path) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}
