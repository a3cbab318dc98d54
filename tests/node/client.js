// The stock Node client against `scenecall serve`. It prints what it got, for a test to judge.
import OpenAI from "openai";

const client = new OpenAI({ baseURL: process.argv[2], apiKey: process.argv[3] });
const ask = { model: "ask", messages: [{ role: "user", content: "你好" }] };
const city = { type: "object", properties: { city: { type: "string" } }, required: ["city"] };

const plain = await client.chat.completions.create(ask);
const streamed = await client.chat.completions.stream(ask).finalContent();
const weather = { name: "weather", parameters: city, function: (args) => `sunny in ${args}` };
const tools = [{ type: "function", function: weather }];
const withTool = await client.chat.completions.runTools({ ...ask, tools, stream: true }).finalContent();
const response_format = { type: "json_schema", json_schema: { name: "city", schema: city } };
const structured = await client.chat.completions.parse({ ...ask, response_format });
const failed = await client.chat.completions.create(ask).catch((error) => error.code);

console.log(
  JSON.stringify([
    plain.choices[0].message.content,
    streamed,
    withTool,
    structured.choices[0].message.parsed,
    failed,
  ]),
);
