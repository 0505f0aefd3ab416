//! Serving the page. It moves a machine, so every request needs the run's token.

use super::feed;
use super::frames::{Frames, TrueWorld};
use crate::daemon::Handle;
use anyhow::{Context, Result};
use axum::extract::{Query, Request, State, WebSocketUpgrade};
use axum::http::{HeaderValue, StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::{Html, IntoResponse, Response};
use axum::{Router, routing::get};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use std::net::{SocketAddr, TcpListener};
use std::{sync::Arc, time::Duration};
use subtle::ConstantTimeEq;
use tokio::sync::{Semaphore, watch};

const MOST_VIEWERS: usize = 32;
const MOST_CONNECTIONS: usize = 64;
const LONGEST_HEAD: usize = 16 << 10;
const LONGEST_MESSAGE: usize = 1 << 10;
/// For a plain request, from its connection to its last byte.
const CONNECTION_LIFE: Duration = Duration::from_secs(5);
/// How long the end of a run waits for its viewers to be told.
const FAREWELL: Duration = Duration::from_millis(300);
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; frame-ancestors 'none'";

macro_rules! assets {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("assets/", $name)))),*] };
}

const ASSETS: &[(&str, &str)] = &assets!(
    "app.js",
    "body.js",
    "charts.js",
    "connection.js",
    "dom.js",
    "driving.js",
    "headline.js",
    "lists.js",
    "map.js",
    "readouts.js",
    "run.js",
    "drawing.css",
    "layout.css"
);

pub struct Dashboard {
    listener: TcpListener,
    token: String,
}

struct Site {
    token: String,
    handle: Arc<Handle>,
    world: Option<TrueWorld>,
    seats: Arc<Semaphore>,
    is_over: watch::Receiver<bool>,
}

impl Dashboard {
    pub fn bind(address: SocketAddr) -> Result<Self> {
        let listener = TcpListener::bind(address)
            .with_context(|| format!("cannot serve the dashboard on {address}; give --web another address or port"))?;
        listener.set_nonblocking(true)?;
        let mut secret = [0; 16];
        getrandom::fill(&mut secret).map_err(anyhow::Error::msg)?;
        Ok(Self { listener, token: format!("{:032x}", u128::from_le_bytes(secret)) })
    }

    /// The same address and token, for the next run of a series.
    pub fn try_clone(&self) -> std::io::Result<Self> {
        Ok(Self { listener: self.listener.try_clone()?, token: self.token.clone() })
    }

    pub fn url(&self) -> Result<String> {
        Ok(format!("http://{}/?token={}", self.listener.local_addr()?, self.token))
    }

    /// Until `end`, after which the viewers are told how the run went.
    pub async fn serve(self, handle: Arc<Handle>, world: Option<TrueWorld>, end: impl Future) -> std::io::Result<()> {
        let ((over, is_over), seats) = (watch::channel(false), Arc::new(Semaphore::new(MOST_VIEWERS)));
        let site = Site { token: self.token, handle, world, seats: seats.clone(), is_over };
        tokio::select! {
            failed = Self::accept(self.listener, site.into_router()) => return failed,
            _ = end => over.send_replace(true),
        };
        let _ = tokio::time::timeout(FAREWELL, seats.acquire_many(MOST_VIEWERS as u32)).await;
        Ok(())
    }

    async fn accept(listener: TcpListener, router: Router) -> std::io::Result<()> {
        let (listener, connections) =
            (tokio::net::TcpListener::from_std(listener)?, Arc::new(Semaphore::new(MOST_CONNECTIONS)));
        loop {
            let Ok((stream, _)) = listener.accept().await else {
                tokio::time::sleep(Duration::from_millis(50)).await;
                continue;
            };
            let Ok(permit) = connections.clone().try_acquire_owned() else {
                continue;
            };
            let _ = stream.set_nodelay(true);
            // Or the kernel would queue minutes of old frames for a viewer that has stopped reading.
            let _ = rustix::net::sockopt::set_socket_send_buffer_size(&stream, 64 << 10);
            let service = TowerToHyperService::new(router.clone());
            tokio::spawn(async move {
                let mut http = hyper::server::conn::http1::Builder::new();
                let served = http
                    .timer(TokioTimer::new())
                    .max_buf_size(LONGEST_HEAD)
                    .serve_connection(TokioIo::new(stream), service)
                    .with_upgrades();
                let _ = tokio::time::timeout(CONNECTION_LIFE, served).await;
                drop(permit);
            });
        }
    }
}

impl Site {
    fn into_router(self) -> Router {
        let page = Html(include_str!("assets/index.html").replace("{token}", &self.token));
        let mut router = Router::new().route("/", get(async move || page)).route("/feed", get(upgrade));
        // The token is their folder, so that one script can import another.
        for &(name, text) in ASSETS {
            let kind = if name.ends_with(".js") { "text/javascript" } else { "text/css" };
            router =
                router.route(&format!("/{{token}}/{name}"), get(async move || ([(header::CONTENT_TYPE, kind)], text)));
        }
        let site = Arc::new(self);
        router.layer(middleware::from_fn_with_state(site.clone(), guard)).with_state(site)
    }
}

#[derive(serde::Deserialize)]
struct Credentials {
    token: String,
}

async fn guard(State(site): State<Arc<Site>>, request: Request, next: Next) -> Response {
    let query = Query::<Credentials>::try_from_uri(request.uri()).ok();
    let given = query.as_ref().map(|query| query.token.as_str()).or(request.uri().path().split('/').nth(1));
    let knows_token = given.is_some_and(|given| given.as_bytes().ct_eq(site.token.as_bytes()).into());
    let [origin, host] =
        [header::ORIGIN, header::HOST].map(|name| request.headers().get(name).map(HeaderValue::as_bytes));
    let same_site =
        origin.is_none_or(|origin| origin.strip_prefix(b"http://").or(origin.strip_prefix(b"https://")) == host);
    if !(knows_token && same_site) {
        return (
            StatusCode::FORBIDDEN,
            "Open the whole address that khepera printed; its token changes with each run.\n",
        )
            .into_response();
    }
    let headers = [
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::REFERRER_POLICY, "no-referrer"),
        (header::CACHE_CONTROL, "no-store"),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    ];
    (headers, next.run(request).await).into_response()
}

async fn upgrade(State(site): State<Arc<Site>>, upgrade: WebSocketUpgrade) -> Response {
    let Ok(seat) = site.seats.clone().try_acquire_owned() else {
        return (StatusCode::SERVICE_UNAVAILABLE, format!("{MOST_VIEWERS} viewers are watching already; close one.\n"))
            .into_response();
    };
    let limited =
        upgrade.max_message_size(LONGEST_MESSAGE).max_frame_size(LONGEST_MESSAGE).read_buffer_size(4 * LONGEST_MESSAGE);
    limited.on_upgrade(async move |socket| {
        let frames = Frames::new(&site.handle, site.world.as_ref());
        feed::converse(socket, &site.handle, frames, site.is_over.clone()).await;
        drop(seat);
    })
}
