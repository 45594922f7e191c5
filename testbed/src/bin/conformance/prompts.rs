//! The prompts that the suite gets.

use toolbind::Content;
use toolbind::server::Prompt;

use crate::content::{DESCRIPTION, embedded, image};
use crate::questions::form;

pub(crate) fn all() -> [Prompt; 5] {
    [
        simple(),
        with_arguments(),
        with_resource(),
        with_image(),
        with_question(),
    ]
}

fn simple() -> Prompt {
    Prompt::new("test_simple_prompt", DESCRIPTION, &[], async |_, _| {
        Ok(vec![Content::text("Hello.")])
    })
}

fn with_arguments() -> Prompt {
    let name = "test_prompt_with_arguments";
    Prompt::new(name, DESCRIPTION, &["arg1", "arg2"], async |values, _| {
        let text = format!("{} and {}", values["arg1"], values["arg2"]);
        Ok(vec![Content::text(text)])
    })
}

fn with_resource() -> Prompt {
    let name = "test_prompt_with_embedded_resource";
    Prompt::new(name, DESCRIPTION, &["resourceUri"], async |values, _| {
        Ok(vec![embedded(&values["resourceUri"])])
    })
}

fn with_image() -> Prompt {
    Prompt::new("test_prompt_with_image", DESCRIPTION, &[], async |_, _| {
        Ok(vec![image(), Content::text("Describe it.")])
    })
}

fn with_question() -> Prompt {
    let name = "test_input_required_result_prompt";
    Prompt::new(name, DESCRIPTION, &[], async |_, context| {
        let question = form("user_context", "context", "string");
        let answer = context.request(question).await?;
        Ok(vec![Content::text(answer.to_string())])
    })
}
