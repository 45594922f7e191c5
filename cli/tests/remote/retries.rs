//! The plugin's registration, on a paused clock.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::{Value, json};
use tokio::time::{Instant, sleep};
use toolbind::BoxFuture;
use toolbind::remote::{HostLink, PluginConfig, Registration};

use toolbind_testbed::remote::gateway::{REGISTER, UNREGISTER};

const REFUSED: u16 = 0;
const SILENT: u16 = 1;

/// The second, the path and the body of each request.
type Posts = Arc<Mutex<Vec<(u64, String, Value)>>>;

/// Answers with these statuses in turn, and then always with the last.
struct Scripted(&'static [u16], Instant, Posts);

impl HostLink for Scripted {
    fn post<'a>(
        &'a self,
        path: &'a str,
        plugin_id: &'a str,
        json: String,
    ) -> BoxFuture<'a, Result<(u16, String), String>> {
        assert_eq!(plugin_id, "com.example.demo");
        let mut posts = self.2.lock().unwrap();
        let status = self.0[posts.len().min(self.0.len() - 1)];
        posts.push((
            self.1.elapsed().as_secs(),
            path.into(),
            json.parse().unwrap(),
        ));
        Box::pin(async move {
            match status {
                REFUSED => Err("connection refused".into()),
                SILENT => std::future::pending().await,
                _ => Ok((status, "a reason".into())),
            }
        })
    }
}

fn register(statuses: &'static [u16]) -> (Registration, Posts) {
    let (config, posts) = (
        PluginConfig::new("com.example.demo", "Demo", "/mcp"),
        Posts::default(),
    );
    (
        config
            .unwrap()
            .register(Scripted(statuses, Instant::now(), posts.clone())),
        posts,
    )
}

#[tokio::test(start_paused = true)]
async fn retries_follow_the_schedule_until_success_a_final_refusal_or_the_fifteenth() {
    let all = [0, 1, 3, 7, 15, 23, 31, 39, 47, 55, 63, 71, 79, 87, 95];
    let cases: [(&[u16], &[u64], &str); 7] = [
        (&[200], &[0], ""),
        (&[REFUSED, 404, 429, 500, 503, 200], &all[..6], ""),
        (&[SILENT, 200], &[0, 6], ""),
        (
            &[503],
            &all,
            "registration gave up after 15 attempts: the host answered 503 a reason",
        ),
        (
            &[400],
            &[0],
            "registration failed permanently: the host answered 400 a reason",
        ),
        (
            &[401],
            &[0],
            "registration failed permanently: the host answered 401 a reason",
        ),
        (
            &[404, 403],
            &[0, 1],
            "registration failed permanently: the host answered 403 a reason",
        ),
    ];
    for (statuses, seconds, failure) in cases {
        let (registration, posts) = register(statuses);
        assert!(
            posts.lock().unwrap().is_empty(),
            "`register` returns before it posts"
        );
        let outcome = registration.outcome().await;
        assert_eq!(
            outcome.err().map(|it| it.message).unwrap_or_default(),
            failure
        );
        sleep(Duration::from_secs(600)).await;
        assert_eq!(
            posts
                .lock()
                .unwrap()
                .iter()
                .map(|it| it.0)
                .collect::<Vec<_>>(),
            seconds
        );
    }
}

#[tokio::test(start_paused = true)]
async fn unregistering_cancels_the_retries_and_posts_once() {
    let body = json!({
        "plugin_id": "com.example.demo", "name": "Demo", "path": "/mcp",
        "expose_external": false, "version": "0.0.1",
    });
    let cases: [(&[u16], _); 3] = [
        (&[503, 503, 200], true),
        (&[503], false),
        (&[503, 503, SILENT], false),
    ];
    for (statuses, is_ok) in cases {
        let (registration, posts) = register(statuses);
        sleep(Duration::from_secs(2)).await;
        assert_eq!(registration.unregister().await.is_ok(), is_ok);
        sleep(Duration::from_secs(600)).await;
        let expected = [(0, REGISTER), (1, REGISTER), (2, UNREGISTER)];
        assert_eq!(
            *posts.lock().unwrap(),
            expected.map(|(at, path)| (at, path.into(), body.clone()))
        );
    }
}

#[tokio::test(start_paused = true)]
async fn unregistering_does_not_overtake_a_request_under_way() {
    let (registration, posts) = register(&[SILENT, 200]);
    sleep(Duration::from_secs(2)).await;
    registration.unregister().await.unwrap();
    let posts: Vec<_> = posts
        .lock()
        .unwrap()
        .drain(..)
        .map(|(at, path, _)| (at, path))
        .collect();
    assert_eq!(posts, [(0, REGISTER.into()), (5, UNREGISTER.into())]);
}
