"""An agent that looks things up and acts on them, from granite-4.0-350m as it is published, or from a server."""

import argparse
import json

import grammarc
import grammarc_runtime as rt

OWNERS = {"Rex": "Mia Roth", "Tibbles": "Omar Said"}
REQUESTS = ["Who owns the pet Rex?", "Send the owner a reminder.", "Thank you. What is the capital of France?"]
MOST_TURNS = 4  # for one request, so that a model which only ever calls tools comes to an end


def find_owner(pet: grammarc.Quote) -> str:
    """Looks up the name of a pet's owner."""
    return json.dumps({"owner": OWNERS.get(pet)})


def send_reminder(owner: grammarc.Quote) -> str:
    """Sends a reminder to an owner, who is given by full name."""
    return json.dumps({"sent": owner in OWNERS.values()})


TOOLS = {tool.__name__: tool for tool in (find_owner, send_reminder)}
CALLS = grammarc.from_tools(list(TOOLS.values()), many=True)


def answer(model: rt.GeneratesText, messages: list[dict]) -> None:
    """Adds turns to `messages` until the model writes prose. Each argument is a quote, so the model cannot invent
    one."""
    for _ in range(MOST_TURNS):
        [result] = rt.enforce(model, CALLS, [{"messages": messages}], max_length=80)
        messages.append(result.message)
        if not result.valid:
            print(f"assistant: {result.message['content']}" if result.status == "no_answer" else f"! {result.refusal}")
            return
        for call, sent in zip(result.value, result.message["tool_calls"], strict=True):
            returned = TOOLS[call["name"]](**call["arguments"])
            messages.append({"role": "tool", "tool_call_id": sent["id"], "content": returned})
            print(f"  {call['name']}({call['arguments']}) -> {returned}")
        for quote in result.citations:
            print(f"    {quote.text!r} is from {quote.source}")


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("request", nargs="*", default=REQUESTS, help="your own requests, in place of those here")
    parser.add_argument("--model", default="ibm-granite/granite-4.0-350m", help="a name, a folder or a server's URL")
    options = parser.parse_args(arguments)

    model = (rt.from_server if options.model.startswith(("http://", "https://")) else rt.from_pretrained)(options.model)
    messages: list[dict] = []
    for request in options.request:
        print(f"user: {request}")
        messages.append({"role": "user", "content": request})
        answer(model, messages)


if __name__ == "__main__":
    main()
