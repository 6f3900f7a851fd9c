//! Files that are downloaded once and then kept in the user's cache.

use std::env;
use std::fs::{self, File};
use std::io::{self, BufReader, Read};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use etcetera::BaseStrategy;
use sha2::{Digest, Sha256};
use spinglass_data::unzip;
use ureq::Agent;
use ureq::tls::{Certificate, RootCerts, TlsConfig};

use crate::{Destination, Event, Monitor};

/// A file served as `name.gz`. Mirrors compress differently, so the checks are of unzipped bytes.
pub struct Remote<'a> {
    pub name: &'a str,
    pub bytes: u64,
    pub sha256: &'a str,
}

impl Remote<'_> {
    fn matches(&self, mut content: impl Read) -> io::Result<bool> {
        let mut hash = Sha256::new();
        io::copy(&mut content, &mut hash)?;
        Ok(format!("{:x}", hash.finalize()) == self.sha256)
    }
}

pub struct Mirror {
    address: String,
    cache: PathBuf,
    agent: Agent,
}

impl Mirror {
    pub fn from_environment(usual_address: &str) -> Result<Self> {
        let cache = match env::var_os("SPINGLASS_CACHE") {
            Some(folder) => folder.into(),
            None => etcetera::choose_base_strategy()
                .context("there is no home folder; set SPINGLASS_CACHE to a folder for downloads")?
                .cache_dir()
                .join("spinglass"),
        };
        let address = env::var("SPINGLASS_MIRROR").unwrap_or_else(|_| usual_address.into());
        // It builds in a fraction of the time that the default, aws-lc, takes.
        #[allow(deprecated, reason = "public files with a known hash need no post-quantum cipher")]
        let ring = rustls::crypto::ring::default_provider().into();
        let tls = TlsConfig::builder().unversioned_rustls_crypto_provider(ring);
        let config = Agent::config_builder()
            .tls_config(tls.root_certs(root_certificates()).build())
            .timeout_connect(Some(Duration::from_secs(20)))
            .timeout_recv_response(Some(Duration::from_secs(30)))
            .timeout_recv_body(Some(Duration::from_secs(1800)));
        Ok(Self { address, cache, agent: config.build().into() })
    }

    /// The unzipped file in the cache, which is downloaded if it is missing or damaged.
    pub fn fetch(&self, remote: &Remote, monitor: &dyn Monitor) -> Result<PathBuf> {
        let path = self.cache.join(remote.name);
        if !File::open(&path).and_then(|file| remote.matches(file)).unwrap_or(false) {
            let destination = self.prepare(&path).ok().with_context(|| {
                format!("cannot write in {}; set SPINGLASS_CACHE to a folder", self.cache.display())
            })?;
            let address = format!("{}/{}.gz", self.address.trim_end_matches('/'), remote.name);
            let content = self.download(&address, remote, monitor);
            monitor.ensure_running()?;
            let content = content.map_err(|cause| {
                anyhow!("cannot download {address} ({cause}); try again, or set SPINGLASS_MIRROR")
            })?;
            destination.write(|file| Ok(file.write_all(&content)?))?;
        }
        Ok(path)
    }

    fn prepare(&self, path: &Path) -> Result<Destination> {
        fs::create_dir_all(&self.cache)?;
        Destination::new(path, true, &[])
    }

    fn download(&self, address: &str, remote: &Remote, monitor: &dyn Monitor) -> Result<Vec<u8>> {
        let body = self.agent.get(address).call()?.into_body().into_reader();
        let mut unzipped = unzip(BufReader::new(body))?.take(remote.bytes + 1);
        let mut content = Vec::new();
        while unzipped.by_ref().take(1 << 16).read_to_end(&mut content)? > 0 {
            let (name, done, total) = (remote.name, content.len() as u64, remote.bytes);
            monitor.event(Event::Download { name, done, total });
            monitor.ensure_running()?;
        }
        ensure!(remote.matches(content.as_slice())?, "what arrived has the wrong SHA-256");
        Ok(content)
    }
}

/// The system's, among which a company keeps that of its proxy, or Mozilla's if it has none.
fn root_certificates() -> RootCerts {
    let found = rustls_native_certs::load_native_certs().certs;
    match found.is_empty() {
        true => RootCerts::WebPki,
        false => found.iter().map(|der| Certificate::from_der(der).to_owned()).into(),
    }
}

#[cfg(test)]
mod tests {
    use std::io::{BufRead, Write};
    use std::net::TcpListener;

    use flate2::{Compression, write::GzEncoder};

    use super::*;

    const ABC: Remote = Remote {
        name: "abc",
        bytes: 3,
        sha256: "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad",
    };

    /// A mirror on loopback that answers one request with each of `contents`.
    fn serve(cache: &Path, contents: &'static [&str]) -> Mirror {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = format!("http://{}/", listener.local_addr().unwrap());
        std::thread::spawn(move || {
            for (content, stream) in contents.iter().zip(listener.incoming()) {
                let mut stream = stream.unwrap();
                let lines = BufReader::new(&stream).lines().map(Result::unwrap);
                let request: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
                assert_eq!(request[0], "GET /abc.gz HTTP/1.1");
                stream.write_all(b"HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n").unwrap();
                GzEncoder::new(stream, Compression::fast()).write_all(content.as_bytes()).unwrap();
            }
        });
        let agent = Agent::config_builder().proxy(None).build().into();
        Mirror { address, cache: cache.join("new"), agent }
    }

    fn fetch(mirror: &Mirror) -> Result<String> {
        Ok(fs::read_to_string(mirror.fetch(&ABC, &())?)?)
    }

    #[test]
    fn a_file_is_downloaded_once() {
        let cache = tempfile::tempdir().unwrap();
        let mirror = serve(cache.path(), &["abc", "not to be asked for"]);
        assert_eq!(fetch(&mirror).unwrap(), "abc");
        assert_eq!(fetch(&mirror).unwrap(), "abc");
    }

    #[test]
    fn a_damaged_copy_is_replaced() {
        let cache = tempfile::tempdir().unwrap();
        let mirror = serve(cache.path(), &["abc", "abc"]);
        fetch(&mirror).unwrap();
        fs::write(mirror.cache.join("abc"), "ab").unwrap();
        assert_eq!(fetch(&mirror).unwrap(), "abc");
    }

    #[test]
    fn the_wrong_bytes_are_not_kept() {
        let cache = tempfile::tempdir().unwrap();
        let mirror = serve(cache.path(), &["abd"]);
        assert!(format!("{:#}", fetch(&mirror).unwrap_err()).contains("SHA-256"));
        assert_eq!(fs::read_dir(&mirror.cache).unwrap().count(), 0);
    }
}
