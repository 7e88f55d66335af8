//! The provider's end of the gateway: its address, the real key, and connections to it.

use std::env;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, ensure};
use http_body_util::Full;
use hyper::body::{Bytes, Incoming};
use hyper::client::conn::http1::SendRequest;
use hyper::header::{ACCEPT_ENCODING, CONTENT_TYPE, HeaderValue};
use hyper::{HeaderMap, Request, Response, Uri};

use super::dial::{ANY_ADDRESS, Dialer, Scheme};
use super::hosts::Host;
use super::provider::{KeySource, Provider};

/// Middleboxes forget an idle connection without a word; a request on it would hang.
const MAX_IDLE: Duration = Duration::from_secs(30);
/// The query parameters that pass. Gemini's `key` would be the dummy.
const PARAMETERS: [&str; 3] = ["alt", "api-version", "beta"];

pub(super) type Connection = SendRequest<Full<Bytes>>;

/// Has no `Debug`, so that the key cannot reach a log.
pub(super) struct Upstream {
    pub provider: &'static Provider,
    pub url: String,
    pub source: &'static KeySource,
    pub key: String,
    host: Host,
    scheme: Scheme,
    path: String,
    idle: Mutex<Vec<(Connection, Instant)>>,
}

impl Provider {
    pub fn has_key(&self) -> bool {
        self.find_key().is_some()
    }

    fn find_key(&self) -> Option<(&'static KeySource, String)> {
        self.keys.iter().find_map(|source| Some((source, variable(source.variable)?)))
    }
}

impl Upstream {
    pub fn new(
        provider: &'static Provider,
        base_url: Option<&str>,
        dialer: &Dialer,
    ) -> Result<Self> {
        // A key that is meant for the server in the SDK's variable must not go to the default one.
        let (url, origin) = match (base_url, variable(provider.url_variable)) {
            (Some(url), _) => (url.to_owned(), "--base-url"),
            (None, Some(url)) => (url, provider.url_variable),
            (None, None) => (provider.default_url.to_owned(), "the default URL"),
        };
        // The URL is not quoted, as it may hold a password.
        let (host, scheme, path) = split(&url).ok_or_else(|| {
            anyhow!(
                "{origin} must be an http:// or https:// URL with no user name or query\nWrite it like {}",
                provider.default_url
            )
        })?;
        let (source, key) = provider.find_key().ok_or_else(|| {
            let variables: Vec<_> = provider.keys.iter().map(|source| source.variable).collect();
            anyhow!(
                "there is no key for {}\nSet {}. It stays outside the sandbox; \
                 for a server that needs none, any value will do.",
                provider.name,
                variables.join(" or ")
            )
        })?;
        ensure!(
            key.bytes().all(|byte| byte.is_ascii_graphic()),
            "{} holds a space or another character that no key has\nSet it again.",
            source.variable
        );
        dialer.check(&host, scheme)?;
        Ok(Self { provider, url, source, key, host, scheme, path, idle: Mutex::default() })
    }

    /// Sends the agent's request on, with the real key. Hand the connection to [`Self::recycle`]
    /// once the reply has been read.
    pub async fn send(
        &self,
        dialer: &Dialer,
        uri: &Uri,
        headers: &HeaderMap,
        body: Bytes,
    ) -> Result<(Response<Incoming>, Connection)> {
        let mut request = Request::post("/").body(Full::from(body))?;
        *request.headers_mut() = self.headers(headers)?;
        dialer.address(&mut request, &self.host, self.scheme, &self.target(uri))?;
        while let Some(mut connection) = self.reuse() {
            match connection.try_send_request(request).await {
                Ok(reply) => return Ok((reply, connection)),
                // Only a request that never left is tried again; another might be billed twice.
                Err(mut failure) => match failure.take_message() {
                    Some(unsent) => request = unsent,
                    None => return Err(failure.into_error()).context("it did not answer"),
                },
            }
        }
        let mut connection = dialer.connect(&self.host, self.scheme, ANY_ADDRESS).await?;
        let reply = connection.send_request(request).await.context("it did not answer")?;
        Ok((reply, connection))
    }

    pub fn recycle(&self, connection: Connection) {
        self.idle().push((connection, Instant::now()));
    }

    fn reuse(&self) -> Option<Connection> {
        let mut idle = self.idle();
        idle.retain(|(connection, since)| !connection.is_closed() && since.elapsed() < MAX_IDLE);
        idle.pop().map(|(connection, _)| connection)
    }

    fn idle(&self) -> MutexGuard<'_, Vec<(Connection, Instant)>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn target(&self, uri: &Uri) -> String {
        let endpoint = uri.path().strip_prefix(self.provider.url_suffix).unwrap_or(uri.path());
        let query: Vec<_> = (uri.query().unwrap_or_default().split('&'))
            .filter(|pair| pair.split_once('=').is_some_and(|(name, _)| PARAMETERS.contains(&name)))
            .collect();
        let mark = if query.is_empty() { "" } else { "?" };
        format!("{}{endpoint}{mark}{}", self.path, query.join("&"))
    }

    fn headers(&self, from_agent: &HeaderMap) -> Result<HeaderMap> {
        let passes = |name: &str| {
            ["accept", "user-agent"].contains(&name)
                || self.provider.headers.iter().any(|prefix| name.starts_with(prefix))
        };
        let mut headers: HeaderMap = from_agent
            .iter()
            .filter(|(name, _)| passes(name.as_str()))
            .map(|(name, value)| (name.clone(), value.clone()))
            .collect();
        let mut key = HeaderValue::try_from(format!("{}{}", self.source.prefix, self.key))?;
        key.set_sensitive(true);
        headers.insert(self.source.header, key);
        headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        headers.insert(ACCEPT_ENCODING, HeaderValue::from_static("identity"));
        Ok(headers)
    }
}

fn variable(name: &str) -> Option<String> {
    let value = env::var_os(name)?.to_string_lossy().trim().to_owned();
    (!value.is_empty()).then_some(value)
}

fn split(url: &str) -> Option<(Host, Scheme, String)> {
    let uri: Uri = url.parse().ok().filter(|uri: &Uri| uri.query().is_none())?;
    let scheme = match uri.scheme_str()? {
        "http" => Scheme::Http,
        "https" => Scheme::Https,
        _ => return None,
    };
    Some((Host::of(&uri)?, scheme, uri.path().trim_end_matches('/').to_owned()))
}
