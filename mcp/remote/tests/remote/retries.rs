//! The plugin's registration, on a paused clock.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::{Value, json};
use tokio::time::{Instant, sleep};
use toolbind::BoxFuture;
use toolbind::remote::{HostLink, PluginConfig, Registration};
use toolbind_testbed::remote::gateway::{REGISTER, UNREGISTER};

/// In place of a status: the connection is refused.
const REFUSED: u16 = 0;
/// In place of a status: no answer ever comes.
const SILENT: u16 = 1;

/// The second of each attempt, while each fails at once.
const SCHEDULE: [u64; 15] = [0, 1, 3, 7, 15, 23, 31, 39, 47, 55, 63, 71, 79, 87, 95];
/// Long enough for any further attempt to show.
const LONG_WAIT: Duration = Duration::from_secs(600);

/// A request that the host got.
#[derive(Clone)]
struct Post {
    second: u64,
    path: String,
    body: Value,
}

/// Answers with its statuses in turn, and then always with the last.
#[derive(Clone)]
struct ScriptedHost {
    statuses: &'static [u16],
    start: Instant,
    posts: Arc<Mutex<Vec<Post>>>,
}

impl ScriptedHost {
    fn posts(&self) -> Vec<Post> {
        self.posts.lock().unwrap().clone()
    }

    fn seconds(&self) -> Vec<u64> {
        self.posts().iter().map(|post| post.second).collect()
    }

    fn paths(&self) -> Vec<String> {
        self.posts().into_iter().map(|post| post.path).collect()
    }
}

impl HostLink for ScriptedHost {
    fn post<'a>(
        &'a self,
        path: &'a str,
        plugin_id: &'a str,
        json: String,
    ) -> BoxFuture<'a, Result<(u16, String), String>> {
        assert_eq!(plugin_id, "com.example.demo");
        let mut posts = self.posts.lock().unwrap();
        let turn = posts.len().min(self.statuses.len() - 1);
        let status = self.statuses[turn];
        posts.push(Post {
            second: self.start.elapsed().as_secs(),
            path: path.into(),
            body: json.parse().unwrap(),
        });
        Box::pin(async move {
            match status {
                REFUSED => Err("connection refused".into()),
                SILENT => std::future::pending().await,
                _ => Ok((status, "a reason".into())),
            }
        })
    }
}

fn register(statuses: &'static [u16]) -> (Registration, ScriptedHost) {
    let host = ScriptedHost {
        statuses,
        start: Instant::now(),
        posts: Arc::default(),
    };
    let config = PluginConfig::new("com.example.demo", "Demo", "/mcp").unwrap();
    let registration = config.register(host.clone());
    assert!(
        host.posts().is_empty(),
        "`register` returns before it posts"
    );
    (registration, host)
}

#[tokio::test(start_paused = true)]
async fn retries_follow_the_schedule_until_one_succeeds() {
    let cases: [(&[u16], &[u64]); 3] = [
        (&[200], &[0]),
        (&[REFUSED, 404, 429, 500, 503, 200], &SCHEDULE[..6]),
        (&[SILENT, 200], &[0, 6]),
    ];
    for (statuses, seconds) in cases {
        let (registration, host) = register(statuses);
        registration.outcome().await.unwrap();
        sleep(LONG_WAIT).await;
        assert_eq!(host.seconds(), seconds);
    }
}

#[tokio::test(start_paused = true)]
async fn the_fifteenth_attempt_is_the_last() {
    let (registration, host) = register(&[503]);
    let error = registration.outcome().await.unwrap_err();
    let expected = "registration gave up after 15 attempts: the host answered 503 a reason";
    assert_eq!(error.message, expected);
    sleep(LONG_WAIT).await;
    assert_eq!(host.seconds(), SCHEDULE);
}

#[tokio::test(start_paused = true)]
async fn a_final_refusal_ends_the_retries() {
    let cases: [(&[u16], &[u64]); 3] = [(&[400], &[0]), (&[401], &[0]), (&[404, 403], &[0, 1])];
    for (statuses, seconds) in cases {
        let (registration, host) = register(statuses);
        let error = registration.outcome().await.unwrap_err();
        let status = statuses.last().unwrap();
        let expected =
            format!("registration failed permanently: the host answered {status} a reason");
        assert_eq!(error.message, expected);
        sleep(LONG_WAIT).await;
        assert_eq!(host.seconds(), seconds);
    }
}

#[tokio::test(start_paused = true)]
async fn unregistering_cancels_the_retries_and_posts_once() {
    let body = json!({
        "plugin_id": "com.example.demo",
        "name": "Demo",
        "path": "/mcp",
        "expose_external": false,
        "version": "0.0.1",
    });
    let cases: [(&[u16], bool); 3] = [
        (&[503, 503, 200], true),
        (&[503], false),
        (&[503, 503, SILENT], false),
    ];
    for (statuses, is_ok) in cases {
        let (registration, host) = register(statuses);
        sleep(Duration::from_secs(2)).await;
        assert_eq!(registration.unregister().await.is_ok(), is_ok);
        sleep(LONG_WAIT).await;
        assert_eq!(host.seconds(), [0, 1, 2]);
        assert_eq!(host.paths(), [REGISTER, REGISTER, UNREGISTER]);
        for post in host.posts() {
            assert_eq!(post.body, body);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn unregistering_does_not_overtake_a_request_under_way() {
    let (registration, host) = register(&[SILENT, 200]);
    sleep(Duration::from_secs(2)).await;
    registration.unregister().await.unwrap();
    assert_eq!(host.seconds(), [0, 5]);
    assert_eq!(host.paths(), [REGISTER, UNREGISTER]);
}
