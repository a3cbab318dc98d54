// A session with nothing but Node's own fetch. It prints each turn's text, for a test to judge.
const [base, token] = process.argv.slice(2);
const headers = { authorization: `Bearer ${token}`, "content-type": "application/json" };
const post = async (path, body) =>
  (await fetch(`${base}/v1/agents${path}`, { method: "POST", headers, body: JSON.stringify(body) })).json();

async function* events(id) {
  const response = await fetch(`${base}/v1/agents/${id}/events`, { headers });
  let unread = "";
  for await (const chunk of response.body.pipeThrough(new TextDecoderStream())) {
    const lines = (unread + chunk).split("\n");
    unread = lines.pop();
    yield* lines.filter((line) => line.startsWith("data: ")).map((line) => JSON.parse(line.slice(6)));
  }
}

const { id } = await post("", { agent: "trusting", message: "退款" });
const turns = [""];
for await (const event of events(id)) {
  if (event.kind === "text") turns[turns.length - 1] += event.text;
  if (event.kind === "approval") await post(`/${id}/approvals/${event.id}`, { approved: true });
  if (event.kind === "turn_end" && turns.length === 2) await post(`/${id}/close`);
  if (event.kind === "turn_end" && turns.length === 1) {
    turns.push("");
    await post(`/${id}/messages`, { text: "谢谢" });
  }
}
console.log(JSON.stringify(turns));
