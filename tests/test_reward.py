import json
import pickle

import pytest

import grammarc

TAGGED = grammarc.compile('%output chars\nrequire "<a>" [0-9] "</a>"')


def test_the_reward_is_graded_by_g():
    rewards = grammarc.reward(TAGGED)(prompts=[""] * 4, completions=["<a>4</a>", "<a>4</a", "<a>4", "4"])
    assert rewards == [1.0, 1 / 2, 1 / 5, 1 / 8]


def test_columns_become_params_and_other_arguments_are_ignored():
    reward = grammarc.reward(grammarc.compile("param words: list\nparam most = 2\nrequire one_of(words){1,most}"))
    columns = {"words": [["a"], ["b"], ["a"]], "most": [None, 2, 1], "trainer_state": object(), "self": [1]}
    assert reward(completions=["a a"] * 3, **columns) == [1.0, 1 / 3, 1 / 2]


def test_the_input_is_its_column_or_else_the_last_user_message():
    reward = grammarc.reward(grammarc.compile("require copy(input)"))
    chat = [{"role": role, "content": text} for role, text in [("system", "s"), ("user", "x"), ("user", "a b")]]
    parts = [{"role": "user", "content": [{"type": "image"}, {"type": "text", "text": "a"}]}]
    answer = [{"role": "assistant", "content": None}, {"role": "tool", "content": "t"}]
    completions = [[*answer, {"role": "assistant", "content": "a b"}], "a", answer]
    assert reward([chat, parts, "a"], completions) == [1.0, 1.0, 1 / 2]
    assert reward([chat, parts, "a"], completions, input=["a", "b", ""]) == [1 / 2, 1 / 2, 1.0]


STAFF = {
    "type": "object",
    "properties": {"role": {"enum": ["admin", "user"]}, "age": {"type": "integer", "maximum": 120}},
    "required": ["role", "age"],
}


def fenced(text):
    return f"Here it is:\n```json\n{text}\n```"


def test_with_recovery_no_fault_of_form_outweighs_a_wrong_value():
    right, wrong = '{"role": "user", "age": 30}', '{"role": "user", "age": 360}'
    sloppy, worse = "{role: 'USER', age: '30',}", '{"role": "usher", "age": 360}'
    best_first = [right, fenced(right), fenced(sloppy), wrong, fenced(wrong), worse, "I cannot say."]
    constraint = grammarc.from_json_schema(STAFF)
    rewards = grammarc.reward(constraint, recover=True)(completions=best_first)
    assert rewards == sorted(set(rewards), reverse=True)
    assert rewards[:2] == [1.0, pytest.approx(1 / (1 + 2 / 3))]
    assert rewards[2] > rewards[3] == 1 / 2
    plain = grammarc.reward(constraint)(completions=best_first)
    assert plain[1] < plain[3]


@pytest.mark.parametrize(("spec", "cut"), [(grammarc.load("json"), '{"a": [1, 2'), (TAGGED, "<a>4</")])
def test_with_recovery_a_text_that_was_cut_off_still_needs_edits(spec, cut):
    assert grammarc.reward(spec, recover=True)(completions=[cut]) == [1 / 3]


def test_each_row_has_the_schema_in_its_column():
    reward = pickle.loads(pickle.dumps(grammarc.reward("field:schema")))
    schemas = [json.dumps(STAFF), '{"type": "integer"}', "no schema"]
    with pytest.warns(UserWarning, match="no reward"):
        assert reward(completions=['{"role": "user", "age": 3}', "3.", "3"], schema=schemas) == [1.0, 1 / 2, None]


def test_parsed_tool_calls_are_the_answer_under_tools():
    def add(a: int): ...

    def calls(*arguments):
        made = [{"type": "function", "function": {"name": "add", "arguments": it}} for it in arguments]
        return {"role": "assistant", "content": None, "tool_calls": made}

    chat = [calls({"a": 1}), {"role": "tool", "content": "1"}, {"role": "assistant", "content": "7"}]
    completions = [chat, calls('{"a": 1}'), calls({"a": "1"}), calls({"a": 1}, {"a": 2})]
    one = grammarc.reward(grammarc.from_tools([add]))(completions=completions)
    many = grammarc.reward(grammarc.from_tools([add], many=True))(completions=completions)
    assert [it == 1 for it in one] == [True, True, False, False]
    assert [it == 1 for it in many] == [True, True, False, True]
    assert grammarc.reward(grammarc.load("json"))(completions=[chat]) == [1.0]


def test_it_has_a_name_and_pickles():
    reward = pickle.loads(pickle.dumps(grammarc.reward(grammarc.load("json"))))
    assert (reward.__name__, reward(completions=["[1]", "[1"])) == ("grammarc_json", [1.0, 0.5])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"completions": "a"}, "list of completions"),
        ({"completions": ["a"], "word": ["a"]}, "reads `input`"),
        ({"completions": ["a"], "prompts": ["a"]}, "needs the param 'word'"),
        ({"completions": ["a"], "prompts": ["a"], "word": "a"}, "the column 'word' must be a list"),
        ({"completions": ["a"], "prompts": [], "word": ["a"]}, "prompts must be a list"),
        ({"completions": [[1, 2]], "prompts": ["a"], "word": ["a"]}, "list of messages"),
    ],
)
def test_mistakes_are_named(arguments, message):
    with pytest.raises(grammarc.InputError, match=message):
        grammarc.reward(grammarc.compile("param word\nrequire copy(input) copy(word)"))(**arguments)


@pytest.mark.parametrize("chat", [False, True])
def test_two_steps_of_trls_grpo_trainer(chat, tmp_path, monkeypatch):
    trl = pytest.importorskip("trl", reason="needs the trl extra: pip install 'grammarc[trl]'")
    import datasets
    import tokenizers
    import transformers

    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_DISABLE_TELEMETRY", True)  # or the trainer reports its use
    words = {word: number for number, word in enumerate(["<pad>", "</s>", "say", "a", "b", "c"])}
    backend = tokenizers.Tokenizer(tokenizers.models.WordLevel(words, unk_token="<pad>"))
    backend.pre_tokenizer = tokenizers.pre_tokenizers.WhitespaceSplit()
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=backend, pad_token="<pad>", eos_token="</s>")
    tokenizer.chat_template = "{% for message in messages %}{{ message.content }} {% endfor %}"
    transformers.set_seed(0)
    sizes = {"n_embd": 8, "n_layer": 1, "n_head": 1, "bos_token_id": 1, "eos_token_id": 1}
    model = transformers.GPT2LMHeadModel(transformers.GPT2Config(vocab_size=len(words), **sizes))
    before = model.lm_head.weight.detach().clone()
    rows = [
        {"prompt": [{"role": "user", "content": f"say {word}"}] if chat else f"say {word}", "word": word}
        for word in "ab"
    ]
    expected = []

    def witness(completions, word, **_):
        """Any number of copies of the word is valid, so g counts the other words."""
        texts = [it[0]["content"] if chat else it for it in completions]
        rewards = [1 / (1 + sum(it != own for it in text.split())) for text, own in zip(texts, word, strict=True)]
        expected.append(sum(rewards) / len(rewards))
        return [0.0] * len(texts)

    settings = {"per_device_train_batch_size": 8, "num_generations": 4, "max_completion_length": 5, "max_steps": 2}
    quiet = {"logging_steps": 1, "report_to": "none", "save_strategy": "no", "disable_tqdm": True}
    trainer = trl.GRPOTrainer(
        model,
        reward_funcs=[grammarc.reward(grammarc.compile("param word\nrequire copy(word)*")), witness],
        args=trl.GRPOConfig(str(tmp_path), use_cpu=True, bf16=False, learning_rate=0.01, **settings, **quiet),
        train_dataset=datasets.Dataset.from_list(rows),
        processing_class=tokenizer,
    )
    trainer.train()
    logged = [entry["rewards/grammarc_spec/mean"] for entry in trainer.state.log_history[:2]]
    assert logged == pytest.approx(expected)
    assert 0 < logged[0] < 1
    assert not model.lm_head.weight.equal(before)
