BEGIN TRANSACTION;
CREATE TABLE ob_ai_action (
	number INTEGER NOT NULL, 
	at DATETIME NOT NULL, 
	operator TEXT NOT NULL, 
	action TEXT NOT NULL, 
	reason TEXT NOT NULL, 
	PRIMARY KEY (number)
);
CREATE TABLE ob_ai_alert (
	alert_id TEXT NOT NULL, 
	body JSON NOT NULL, 
	created_at DATETIME NOT NULL, 
	due_at DATETIME, 
	PRIMARY KEY (alert_id)
);
CREATE TABLE ob_ai_batch_line (
	batch_id TEXT NOT NULL, 
	number INTEGER NOT NULL, 
	request JSON NOT NULL, 
	tenant TEXT, 
	user_id TEXT, 
	created_at DATETIME NOT NULL, 
	done BOOLEAN NOT NULL, 
	call_id TEXT, 
	error TEXT, 
	message TEXT, 
	PRIMARY KEY (batch_id, number)
);
CREATE TABLE ob_ai_breaker (
	provider TEXT NOT NULL, 
	failures INTEGER NOT NULL, 
	open_until DATETIME, 
	reason TEXT, 
	probe TEXT, 
	probe_until DATETIME, 
	PRIMARY KEY (provider)
);
INSERT INTO "ob_ai_breaker" VALUES('deepseek',0,NULL,NULL,NULL,NULL);
CREATE TABLE ob_ai_budget (
	scope TEXT NOT NULL, 
	day DATE NOT NULL, 
	cap_nanos BIGINT, 
	chosen_cap_nanos BIGINT, 
	refusals INTEGER NOT NULL, 
	spent_nanos BIGINT NOT NULL, 
	held_nanos BIGINT NOT NULL, 
	PRIMARY KEY (scope, day)
);
INSERT INTO "ob_ai_budget" VALUES('platform','2026-12-26',200000000000,NULL,0,5742200,0);
INSERT INTO "ob_ai_budget" VALUES('flow:tight','1970-01-01',5868000,5868000,0,3911000,0);
INSERT INTO "ob_ai_budget" VALUES('flow:ask-agent-0e015c46d5690b69','1970-01-01',NULL,NULL,0,661120,0);
INSERT INTO "ob_ai_budget" VALUES('flow:flow-61d5291e','1970-01-01',NULL,NULL,0,199120,0);
INSERT INTO "ob_ai_budget" VALUES('flow:ask-batch-ac088234473cf1b9','1970-01-01',NULL,NULL,0,104560,0);
CREATE TABLE ob_ai_call (
	call_id TEXT NOT NULL, 
	attempt INTEGER NOT NULL, 
	scene TEXT NOT NULL, 
	critical BOOLEAN NOT NULL, 
	provider TEXT NOT NULL, 
	model TEXT NOT NULL, 
	route_index INTEGER NOT NULL, 
	reask INTEGER NOT NULL, 
	reason TEXT NOT NULL, 
	prompt_id TEXT NOT NULL, 
	prompt_version TEXT NOT NULL, 
	variant TEXT, 
	track TEXT NOT NULL, 
	prompt_hash TEXT NOT NULL, 
	prefix_hash TEXT NOT NULL, 
	sent BOOLEAN NOT NULL, 
	outcome TEXT NOT NULL, 
	error_class TEXT, 
	error_message TEXT, 
	http_status INTEGER, 
	finish_reason TEXT, 
	served_model TEXT, 
	filing_number TEXT, 
	provider_request_id TEXT, 
	input_tokens INTEGER NOT NULL, 
	cached_input_tokens INTEGER NOT NULL, 
	output_tokens INTEGER NOT NULL, 
	reasoning_tokens INTEGER NOT NULL, 
	rate_input TEXT, 
	rate_cached_input TEXT, 
	rate_output TEXT, 
	rate_band TEXT, 
	currency TEXT NOT NULL, 
	hold_nanos BIGINT NOT NULL, 
	cost_nanos BIGINT NOT NULL, 
	miss_nanos BIGINT NOT NULL, 
	cost_estimated BOOLEAN NOT NULL, 
	budget_day DATE NOT NULL, 
	started_at DATETIME NOT NULL, 
	expires_at DATETIME, 
	settled_at DATETIME, 
	latency_ms INTEGER, 
	workflow_id TEXT NOT NULL, 
	run_id TEXT NOT NULL, 
	parent_flow TEXT, 
	root_flow TEXT, 
	tenant TEXT, 
	user_id TEXT, 
	tags JSON NOT NULL, 
	PRIMARY KEY (call_id, attempt)
);
INSERT INTO "ob_ai_call" VALUES('ask-74ea073c53dadd19a807ca45.1a4324',1,'ask',0,'deepseek','deepseek-flash',0,0,'first','ask','v1',NULL,'current','3018afb1e9dbd1b6bb1501df1161f8fcb6727056768b5cee4002e7934679ac9a','1695d46efd1a6f11b880aaf7e14849153540ae20d89e5353ec0becc7a7f07781',1,'ok',NULL,NULL,200,'stop','deepseek-flash',NULL,'simulated-c749928ee2c9394f',170,0,5,0,'1','0.02','4','off_peak','CNY',3912000,190000,166600,0,'2026-12-26','2026-12-25 21:56:34.808769','2026-12-25 21:57:49.808769','2026-12-25 21:56:34.822414',7,'ask-74ea073c53dadd19a807ca45','01a2af34-ad35-75de-84b9-8da00a1a4324',NULL,NULL,NULL,NULL,'{}');
INSERT INTO "ob_ai_call" VALUES('city-b7a0a55e7e7424e1.b700e4',1,'city',0,'glm','glm-5.3-flash',0,0,'first','ask','v1',NULL,'current','3018afb1e9dbd1b6bb1501df1161f8fcb6727056768b5cee4002e7934679ac9a','850134575e305924308b5913057d98ace0e2cc10253a93408e8209091c688098',0,'not_filed',NULL,'glm-5.3-flash is not in providers.glm.filed_models (算法备案)',NULL,NULL,NULL,NULL,NULL,0,0,0,0,NULL,NULL,NULL,NULL,'CNY',0,0,0,0,'2026-12-26','2026-12-25 21:56:34.907391',NULL,'2026-12-25 21:56:34.907391',NULL,'city-b7a0a55e7e7424e1','01a2af34-adc6-706c-871b-06ca8fb700e4',NULL,NULL,NULL,NULL,'{}');
INSERT INTO "ob_ai_call" VALUES('city-b7a0a55e7e7424e1.b700e4',2,'city',0,'deepseek','deepseek-flash',1,0,'failover','ask','v1',NULL,'current','3018afb1e9dbd1b6bb1501df1161f8fcb6727056768b5cee4002e7934679ac9a','850134575e305924308b5913057d98ace0e2cc10253a93408e8209091c688098',1,'provider_error','server_error','the provider failed (HTTP 503: Server overloaded)',503,NULL,NULL,NULL,NULL,0,0,0,0,NULL,NULL,NULL,NULL,'CNY',4124000,0,0,0,'2026-12-26','2026-12-25 21:56:34.925761','2026-12-25 21:57:49.925761','2026-12-25 21:56:34.932158',3,'city-b7a0a55e7e7424e1','01a2af34-adc6-706c-871b-06ca8fb700e4',NULL,NULL,NULL,NULL,'{}');
INSERT INTO "ob_ai_call" VALUES('city-b7a0a55e7e7424e1.b700e4',3,'city',0,'deepseek','deepseek-flash',1,0,'retry','ask','v1',NULL,'current','3018afb1e9dbd1b6bb1501df1161f8fcb6727056768b5cee4002e7934679ac9a','850134575e305924308b5913057d98ace0e2cc10253a93408e8209091c688098',1,'invalid_output','invalid_output','the answer was invalid: it is not valid JSON (Expecting value: line 1 column 1 (char 0))',200,'stop','deepseek-flash',NULL,'simulated-a103d4f3f4e153c5',223,128,1,0,'1','0.02','4','off_peak','CNY',4124000,101560,93100,0,'2026-12-26','2026-12-25 21:56:35.933691','2026-12-25 21:57:50.933691','2026-12-25 21:56:35.941045',4,'city-b7a0a55e7e7424e1','01a2af34-adc6-706c-871b-06ca8fb700e4',NULL,NULL,NULL,NULL,'{}');
INSERT INTO "ob_ai_call" VALUES('city-b7a0a55e7e7424e1.b700e4',4,'city',0,'deepseek','deepseek-flash',1,1,'re-ask','ask','v1',NULL,'current','3018afb1e9dbd1b6bb1501df1161f8fcb6727056768b5cee4002e7934679ac9a','850134575e305924308b5913057d98ace0e2cc10253a93408e8209091c688098',1,'invalid_output','invalid_output','the answer was invalid: it is not valid JSON (Expecting value: line 1 column 1 (char 0))',200,'stop','deepseek-flash',NULL,'simulated-7f7e3e537be83932',261,192,2,0,'1','0.02','4','off_peak','CNY',4274000,80840,67620,0,'2026-12-26','2026-12-25 21:56:35.976601','2026-12-25 21:57:50.976601','2026-12-25 21:56:35.983018',3,'city-b7a0a55e7e7424e1','01a2af34-adc6-706c-871b-06ca8fb700e4',NULL,NULL,NULL,NULL,'{}');
INSERT INTO "ob_ai_call" VALUES('city-b7a0a55e7e7424e1.b700e4',5,'city',0,'other','flat',2,0,'failover','ask','v1',NULL,'current','3018afb1e9dbd1b6bb1501df1161f8fcb6727056768b5cee4002e7934679ac9a','850134575e305924308b5913057d98ace0e2cc10253a93408e8209091c688098',1,'ok',NULL,NULL,200,'stop','flat',NULL,'simulated-22834a6187943419',223,0,6,0,'2','0.04','8','flat','CNY',8248000,494000,437080,0,'2026-12-26','2026-12-25 21:56:36.013339','2026-12-25 21:57:51.013339','2026-12-25 21:56:36.023209',5,'city-b7a0a55e7e7424e1','01a2af34-adc6-706c-871b-06ca8fb700e4',NULL,NULL,NULL,NULL,'{}');
INSERT INTO "ob_ai_call" VALUES('ask-aae3a220836fae7e.d671ad',1,'ask',0,'deepseek','deepseek-flash',0,0,'first','ask','v1',NULL,'current','3018afb1e9dbd1b6bb1501df1161f8fcb6727056768b5cee4002e7934679ac9a','1695d46efd1a6f11b880aaf7e14849153540ae20d89e5353ec0becc7a7f07781',1,'provider_error','bad_request','the provider rejected the request (HTTP 400: Invalid request)',400,NULL,NULL,NULL,NULL,0,0,0,0,NULL,NULL,NULL,NULL,'CNY',3917000,0,0,0,'2026-12-26','2026-12-25 21:56:36.088551','2026-12-25 21:57:51.088551','2026-12-25 21:56:36.095415',3,'ask-aae3a220836fae7e','01a2af34-b256-721e-b670-d78ae7d671ad',NULL,NULL,NULL,NULL,'{}');
INSERT INTO "ob_ai_call" VALUES('ask-c0dac1086b29c30a.308eb0',1,'ask',0,'deepseek','deepseek-flash',0,0,'first','ask','v1',NULL,'current','3018afb1e9dbd1b6bb1501df1161f8fcb6727056768b5cee4002e7934679ac9a','1695d46efd1a6f11b880aaf7e14849153540ae20d89e5353ec0becc7a7f07781',1,'cancelled',NULL,'the call ended with CallCancelled while the request was out',NULL,NULL,NULL,NULL,NULL,0,0,0,0,NULL,NULL,NULL,NULL,'CNY',3911000,3911000,0,1,'2026-12-26','2026-12-25 21:56:36.235268','2026-12-25 21:57:51.235268',NULL,NULL,'ask-c0dac1086b29c30a','01a2af34-b2e1-73a5-bf18-aa64e3308eb0',NULL,'tight',NULL,NULL,'{}');
INSERT INTO "ob_ai_call" VALUES('ask-65196c274c2c4e94.051f24',1,'ask',0,'deepseek','deepseek-flash',0,0,'first','ask','v1',NULL,'current','3018afb1e9dbd1b6bb1501df1161f8fcb6727056768b5cee4002e7934679ac9a','1695d46efd1a6f11b880aaf7e14849153540ae20d89e5353ec0becc7a7f07781',1,'ok',NULL,NULL,200,'tool_calls','deepseek-flash',NULL,'simulated-068e84bb7f15c3c7',288,0,29,0,'1','0.02','4','off_peak','CNY',4851000,404000,282240,0,'2026-12-26','2026-12-25 21:56:37.385486','2026-12-25 21:57:52.385486','2026-12-25 21:56:37.395048',5,'ask-65196c274c2c4e94','01a2af34-b759-7e2f-8b80-42e6de051f24','ask-agent-0e015c46d5690b69','ask-agent-0e015c46d5690b69',NULL,NULL,'{}');
INSERT INTO "ob_ai_call" VALUES('ask-6e5b06e9f27744e8.ad1312',1,'ask',0,'deepseek','deepseek-flash',0,0,'first','ask','v1',NULL,'current','3018afb1e9dbd1b6bb1501df1161f8fcb6727056768b5cee4002e7934679ac9a','1695d46efd1a6f11b880aaf7e14849153540ae20d89e5353ec0becc7a7f07781',1,'ok',NULL,NULL,200,'stop','deepseek-flash',NULL,'simulated-3d762fd2b8d57faa',392,256,29,0,'1','0.02','4','off_peak','CNY',5418000,257120,133280,0,'2026-12-26','2026-12-25 21:56:37.553897','2026-12-25 21:57:52.553897','2026-12-25 21:56:37.560890',3,'ask-6e5b06e9f27744e8','01a2af34-b801-74d9-9e69-b7a391ad1312','ask-agent-0e015c46d5690b69','ask-agent-0e015c46d5690b69',NULL,NULL,'{}');
INSERT INTO "ob_ai_call" VALUES('ask-eb5c81301215432c.5a1613',1,'ask',0,'deepseek','deepseek-flash',0,0,'first','ask','v1',NULL,'current','3018afb1e9dbd1b6bb1501df1161f8fcb6727056768b5cee4002e7934679ac9a','1695d46efd1a6f11b880aaf7e14849153540ae20d89e5353ec0becc7a7f07781',1,'ok',NULL,NULL,200,'stop','deepseek-flash',NULL,'simulated-8553beb3613753cd',169,128,14,0,'1','0.02','4','off_peak','CNY',3909000,99560,40180,0,'2026-12-26','2026-12-25 21:56:37.706797','2026-12-25 21:57:52.706797','2026-12-25 21:56:37.718673',4,'ask-eb5c81301215432c','01a2af34-b887-7b18-827d-bd33925a1613','flow-61d5291e','flow-61d5291e',NULL,NULL,'{}');
INSERT INTO "ob_ai_call" VALUES('ask-29a3f08087ac4a82.447797',1,'ask',0,'deepseek','deepseek-flash',0,0,'first','ask','v1',NULL,'current','3018afb1e9dbd1b6bb1501df1161f8fcb6727056768b5cee4002e7934679ac9a','1695d46efd1a6f11b880aaf7e14849153540ae20d89e5353ec0becc7a7f07781',1,'ok',NULL,NULL,200,'stop','deepseek-flash',NULL,'simulated-bdd7f98b00d64a23',169,128,14,0,'1','0.02','4','off_peak','CNY',3909000,99560,40180,0,'2026-12-26','2026-12-25 21:56:37.730019','2026-12-25 21:57:52.730019','2026-12-25 21:56:37.737667',4,'ask-29a3f08087ac4a82','01a2af34-b896-74af-82c3-8d6fde447797','flow-61d5291e','flow-61d5291e',NULL,NULL,'{}');
INSERT INTO "ob_ai_call" VALUES('ask-71ade7d8152f4041.e88be6',1,'ask',0,'deepseek','deepseek-flash',0,0,'first','ask','v1',NULL,'current','3018afb1e9dbd1b6bb1501df1161f8fcb6727056768b5cee4002e7934679ac9a','1695d46efd1a6f11b880aaf7e14849153540ae20d89e5353ec0becc7a7f07781',1,'ok',NULL,NULL,200,'stop','deepseek-flash',NULL,'simulated-ce98b1f36a1816c6',170,128,15,0,'1','0.02','4','off_peak','CNY',3914000,104560,41160,0,'2026-12-26','2026-12-25 21:56:38.901793','2026-12-25 21:57:53.901793','2026-12-25 21:56:38.909660',3,'ask-71ade7d8152f4041','01a2af34-bd42-7dd6-8d0d-e188dee88be6','ask-batch-ac088234473cf1b9','ask-batch-ac088234473cf1b9',NULL,NULL,'{}');
CREATE TABLE ob_ai_evaluation (
	scene TEXT NOT NULL, 
	prompt_hash TEXT NOT NULL, 
	evaluation_id TEXT NOT NULL, 
	prompt_version TEXT NOT NULL, 
	cases INTEGER NOT NULL, 
	passes INTEGER NOT NULL, 
	passed BOOLEAN NOT NULL, 
	recorded_at DATETIME NOT NULL, 
	PRIMARY KEY (scene, prompt_hash, evaluation_id)
);
CREATE TABLE ob_ai_event (
	call_id TEXT NOT NULL, 
	position INTEGER NOT NULL, 
	attempt INTEGER NOT NULL, 
	kind TEXT NOT NULL, 
	text TEXT NOT NULL, 
	created_at DATETIME NOT NULL, 
	PRIMARY KEY (call_id, position)
);
CREATE TABLE ob_ai_exchange (
	call_id TEXT NOT NULL, 
	attempt INTEGER NOT NULL, 
	answer TEXT NOT NULL, 
	reasoning TEXT NOT NULL, 
	tool_calls JSON NOT NULL, 
	correction TEXT, 
	output_start INTEGER, 
	output_end INTEGER, 
	PRIMARY KEY (call_id, attempt)
);
INSERT INTO "ob_ai_exchange" VALUES('ask-74ea073c53dadd19a807ca45.1a4324',1,'an answer to keep','','[]',NULL,NULL,NULL);
INSERT INTO "ob_ai_exchange" VALUES('city-b7a0a55e7e7424e1.b700e4',3,'no','','[]','That answer was rejected: it is not valid JSON (Expecting value: line 1 column 1 (char 0))
Reply again with only the corrected json.',NULL,NULL);
INSERT INTO "ob_ai_exchange" VALUES('city-b7a0a55e7e7424e1.b700e4',4,'still no','','[]','That answer was rejected: it is not valid JSON (Expecting value: line 1 column 1 (char 0))
Reply again with only the corrected json.',NULL,NULL);
INSERT INTO "ob_ai_exchange" VALUES('city-b7a0a55e7e7424e1.b700e4',5,'{"city": "[simulated]"}','','[]',NULL,0,23);
INSERT INTO "ob_ai_exchange" VALUES('ask-65196c274c2c4e94.051f24',1,'','','[{"id": "call_662bce771773", "name": "add", "arguments": "{\"a\": 1}", "problem": null}, {"id": "call_c8cbe2d6725c", "name": "explode", "arguments": "{}", "problem": null}, {"id": "call_5672c8fb11d2", "name": "absent", "arguments": "{}", "problem": "There is no tool ''absent''. The tools are: add, explode."}]',NULL,NULL,NULL);
INSERT INTO "ob_ai_exchange" VALUES('ask-6e5b06e9f27744e8.ad1312',1,'[simulated] A model would answer here. It was asked: Error: There is no tool ''absent''. The tools are: add, explode.','','[]',NULL,NULL,NULL);
INSERT INTO "ob_ai_exchange" VALUES('ask-eb5c81301215432c.5a1613',1,'[simulated] A model would answer here. It was asked: x','','[]',NULL,NULL,NULL);
INSERT INTO "ob_ai_exchange" VALUES('ask-29a3f08087ac4a82.447797',1,'[simulated] A model would answer here. It was asked: x','','[]',NULL,NULL,NULL);
INSERT INTO "ob_ai_exchange" VALUES('ask-71ade7d8152f4041.e88be6',1,'[simulated] A model would answer here. It was asked: a line','','[]',NULL,NULL,NULL);
CREATE TABLE ob_ai_key (
	key_hash TEXT NOT NULL, 
	fingerprint TEXT NOT NULL, 
	call_id TEXT NOT NULL, 
	expires_at DATETIME NOT NULL, 
	PRIMARY KEY (key_hash)
);
INSERT INTO "ob_ai_key" VALUES('1dadb5b8f2ec0716e8604ed9065b316a3900a708eb7ad0ca927f8adad898fdf2','80fd897618ff9b10b876d483c10427cf5989a2dadfaeae9d5cee1756a733080d','ask-74ea073c53dadd19a807ca45.1a4324','2027-01-24 21:56:34.781359');
INSERT INTO "ob_ai_key" VALUES('67ff9b34a856a1042663ebaead52a5efb57a7b5a9faa7738b39601ee1db796d3','f3e0a5d44d0d843f9f856713ee07abf3a047defe22bc89997009285ef94c4c81','ask-71ade7d8152f4041.e88be6','2027-01-24 21:56:38.881117');
CREATE TABLE ob_ai_ledger (
	ledger_id TEXT NOT NULL, 
	currency TEXT NOT NULL, 
	PRIMARY KEY (ledger_id)
);
INSERT INTO "ob_ai_ledger" VALUES('4b3367fd5eed','CNY');
CREATE TABLE ob_ai_pause (
	scene TEXT NOT NULL, 
	reason TEXT NOT NULL, 
	PRIMARY KEY (scene)
);
CREATE TABLE ob_ai_prefix (
	prefix_hash TEXT NOT NULL, 
	content TEXT NOT NULL, 
	PRIMARY KEY (prefix_hash)
);
INSERT INTO "ob_ai_prefix" VALUES('1695d46efd1a6f11b880aaf7e14849153540ae20d89e5353ec0becc7a7f07781','You are terse. 回答要简短。You are terse. 回答要简短。You are terse. 回答要简短。You are terse. 回答要简短。You are terse. 回答要简短。You are terse. 回答要简短。You are terse. 回答要简短。You are terse. 回答要简短。You are terse. 回答要简短。You are terse. 回答要简短。You are terse. 回答要简短。You are terse. 回答要简短。You are terse. 回答要简短。You are terse. 回答要简短。You are terse. 回答要简短。You are terse. 回答要简短。You are terse. 回答要简短。You are terse. 回答要简短。You are terse. 回答要简短。You are terse. 回答要简短。');
INSERT INTO "ob_ai_prefix" VALUES('850134575e305924308b5913057d98ace0e2cc10253a93408e8209091c688098','You are terse. 回答要简短。You are terse. 回答要简短。You are terse. 回答要简短。You are terse. 回答要简短。You are terse. 回答要简短。You are terse. 回答要简短。You are terse. 回答要简短。You are terse. 回答要简短。You are terse. 回答要简短。You are terse. 回答要简短。You are terse. 回答要简短。You are terse. 回答要简短。You are terse. 回答要简短。You are terse. 回答要简短。You are terse. 回答要简短。You are terse. 回答要简短。You are terse. 回答要简短。You are terse. 回答要简短。You are terse. 回答要简短。You are terse. 回答要简短。

Reply with one json value and nothing else. It must match this JSON Schema:
{"additionalProperties":false,"properties":{"city":{"type":"string"}},"required":["city"],"type":"object"}');
CREATE TABLE ob_ai_promotion (
	scene TEXT NOT NULL, 
	prompt_hash TEXT NOT NULL, 
	prompt_version TEXT NOT NULL, 
	grounds TEXT NOT NULL, 
	recorded_at DATETIME NOT NULL, 
	PRIMARY KEY (scene, prompt_hash)
);
CREATE TABLE ob_ai_request (
	call_id TEXT NOT NULL, 
	scene TEXT NOT NULL, 
	critical BOOLEAN NOT NULL, 
	prompt_id TEXT NOT NULL, 
	prompt_version TEXT NOT NULL, 
	variant TEXT, 
	track TEXT NOT NULL, 
	prompt_hash TEXT NOT NULL, 
	prefix_hash TEXT NOT NULL, 
	workflow_id TEXT NOT NULL, 
	run_id TEXT NOT NULL, 
	parent_flow TEXT, 
	root_flow TEXT, 
	tenant TEXT, 
	user_id TEXT, 
	tags JSON NOT NULL, 
	currency TEXT NOT NULL, 
	messages JSON NOT NULL, 
	examples INTEGER NOT NULL, 
	continues TEXT, 
	output_schema TEXT, 
	tools TEXT, 
	created_at DATETIME NOT NULL, 
	deadline_at DATETIME NOT NULL, 
	answer_attempt INTEGER, 
	error TEXT, 
	erased_at DATETIME, 
	PRIMARY KEY (call_id)
);
INSERT INTO "ob_ai_request" VALUES('ask-74ea073c53dadd19a807ca45.1a4324','ask',0,'ask','v1',NULL,'current','3018afb1e9dbd1b6bb1501df1161f8fcb6727056768b5cee4002e7934679ac9a','1695d46efd1a6f11b880aaf7e14849153540ae20d89e5353ec0becc7a7f07781','ask-74ea073c53dadd19a807ca45','01a2af34-ad35-75de-84b9-8da00a1a4324',NULL,NULL,NULL,NULL,'{}','CNY','[{"role": "user", "content": "kept"}]',0,NULL,NULL,NULL,'2026-12-25 21:56:34.781359','2026-12-25 22:06:34.781359',1,NULL,NULL);
INSERT INTO "ob_ai_request" VALUES('city-b7a0a55e7e7424e1.b700e4','city',0,'ask','v1',NULL,'current','3018afb1e9dbd1b6bb1501df1161f8fcb6727056768b5cee4002e7934679ac9a','850134575e305924308b5913057d98ace0e2cc10253a93408e8209091c688098','city-b7a0a55e7e7424e1','01a2af34-adc6-706c-871b-06ca8fb700e4',NULL,NULL,NULL,NULL,'{}','CNY','[{"role": "user", "content": "a retry, a re-ask and a failover"}]',0,NULL,'{"additionalProperties":false,"properties":{"city":{"type":"string"}},"required":["city"],"type":"object"}',NULL,'2026-12-25 21:56:34.902797','2026-12-25 22:06:34.902797',5,NULL,NULL);
INSERT INTO "ob_ai_request" VALUES('ask-aae3a220836fae7e.d671ad','ask',0,'ask','v1',NULL,'current','3018afb1e9dbd1b6bb1501df1161f8fcb6727056768b5cee4002e7934679ac9a','1695d46efd1a6f11b880aaf7e14849153540ae20d89e5353ec0becc7a7f07781','ask-aae3a220836fae7e','01a2af34-b256-721e-b670-d78ae7d671ad',NULL,NULL,NULL,NULL,'{}','CNY','[{"role": "user", "content": "a failure"}]',0,NULL,NULL,NULL,'2026-12-25 21:56:36.071346','2026-12-25 22:06:36.071346',NULL,'RoutesExhausted',NULL);
INSERT INTO "ob_ai_request" VALUES('ask-c0dac1086b29c30a.308eb0','ask',0,'ask','v1',NULL,'current','3018afb1e9dbd1b6bb1501df1161f8fcb6727056768b5cee4002e7934679ac9a','1695d46efd1a6f11b880aaf7e14849153540ae20d89e5353ec0becc7a7f07781','ask-c0dac1086b29c30a','01a2af34-b2e1-73a5-bf18-aa64e3308eb0',NULL,'tight',NULL,NULL,'{}','CNY','[{"role": "user", "content": "out"}]',0,NULL,NULL,NULL,'2026-12-25 21:56:36.212245','2026-12-25 22:06:36.212245',NULL,'CallCancelled',NULL);
INSERT INTO "ob_ai_request" VALUES('ask-98b41f946a008d60.56ca49','ask',0,'ask','v1',NULL,'current','3018afb1e9dbd1b6bb1501df1161f8fcb6727056768b5cee4002e7934679ac9a','1695d46efd1a6f11b880aaf7e14849153540ae20d89e5353ec0becc7a7f07781','ask-98b41f946a008d60','01a2af34-b31b-7c80-a7c7-cfd1e756ca49',NULL,'tight',NULL,NULL,'{}','CNY','[{"role": "user", "content": "waits"}]',0,NULL,NULL,NULL,'2026-12-25 21:56:36.272830','2026-12-25 21:56:37.272830',NULL,'DeadlineExceeded',NULL);
INSERT INTO "ob_ai_request" VALUES('ask-65196c274c2c4e94.051f24','ask',0,'ask','v1',NULL,'current','3018afb1e9dbd1b6bb1501df1161f8fcb6727056768b5cee4002e7934679ac9a','1695d46efd1a6f11b880aaf7e14849153540ae20d89e5353ec0becc7a7f07781','ask-65196c274c2c4e94','01a2af34-b759-7e2f-8b80-42e6de051f24','ask-agent-0e015c46d5690b69','ask-agent-0e015c46d5690b69',NULL,NULL,'{}','CNY','[{"role": "user", "content": "x"}]',0,NULL,NULL,'[{"function":{"description":"Add two numbers.","name":"add","parameters":{"additionalProperties":false,"properties":{"a":{"title":"A","type":"integer"},"b":{"default":10,"title":"B","type":"integer"}},"required":["a"],"title":"add","type":"object"}},"type":"function"},{"function":{"description":"","name":"explode","parameters":{"additionalProperties":false,"properties":{},"title":"explode","type":"object"}},"type":"function"}]','2026-12-25 21:56:37.368491','2026-12-25 22:06:37.368491',1,NULL,NULL);
INSERT INTO "ob_ai_request" VALUES('ask-6e5b06e9f27744e8.ad1312','ask',0,'ask','v1',NULL,'current','3018afb1e9dbd1b6bb1501df1161f8fcb6727056768b5cee4002e7934679ac9a','1695d46efd1a6f11b880aaf7e14849153540ae20d89e5353ec0becc7a7f07781','ask-6e5b06e9f27744e8','01a2af34-b801-74d9-9e69-b7a391ad1312','ask-agent-0e015c46d5690b69','ask-agent-0e015c46d5690b69',NULL,NULL,'{}','CNY','[{"content": "11", "role": "tool", "tool_call_id": "call_662bce771773"}, {"content": "Error: no such order", "role": "tool", "tool_call_id": "call_c8cbe2d6725c"}, {"content": "Error: There is no tool ''absent''. The tools are: add, explode.", "role": "tool", "tool_call_id": "call_5672c8fb11d2"}]',0,'ask-65196c274c2c4e94.051f24',NULL,'[{"function":{"description":"Add two numbers.","name":"add","parameters":{"additionalProperties":false,"properties":{"a":{"title":"A","type":"integer"},"b":{"default":10,"title":"B","type":"integer"}},"required":["a"],"title":"add","type":"object"}},"type":"function"},{"function":{"description":"","name":"explode","parameters":{"additionalProperties":false,"properties":{},"title":"explode","type":"object"}},"type":"function"}]','2026-12-25 21:56:37.536200','2026-12-25 22:06:37.536200',1,NULL,NULL);
INSERT INTO "ob_ai_request" VALUES('ask-eb5c81301215432c.5a1613','ask',0,'ask','v1',NULL,'current','3018afb1e9dbd1b6bb1501df1161f8fcb6727056768b5cee4002e7934679ac9a','1695d46efd1a6f11b880aaf7e14849153540ae20d89e5353ec0becc7a7f07781','ask-eb5c81301215432c','01a2af34-b887-7b18-827d-bd33925a1613','flow-61d5291e','flow-61d5291e',NULL,NULL,'{}','CNY','[{"role": "user", "content": "x"}]',0,NULL,NULL,NULL,'2026-12-25 21:56:37.676576','2026-12-25 22:06:37.676576',1,NULL,NULL);
INSERT INTO "ob_ai_request" VALUES('ask-29a3f08087ac4a82.447797','ask',0,'ask','v1',NULL,'current','3018afb1e9dbd1b6bb1501df1161f8fcb6727056768b5cee4002e7934679ac9a','1695d46efd1a6f11b880aaf7e14849153540ae20d89e5353ec0becc7a7f07781','ask-29a3f08087ac4a82','01a2af34-b896-74af-82c3-8d6fde447797','flow-61d5291e','flow-61d5291e',NULL,NULL,'{}','CNY','[{"role": "user", "content": "x"}]',0,NULL,NULL,NULL,'2026-12-25 21:56:37.698665','2026-12-25 22:06:37.698665',1,NULL,NULL);
INSERT INTO "ob_ai_request" VALUES('ask-71ade7d8152f4041.e88be6','ask',0,'ask','v1',NULL,'current','3018afb1e9dbd1b6bb1501df1161f8fcb6727056768b5cee4002e7934679ac9a','1695d46efd1a6f11b880aaf7e14849153540ae20d89e5353ec0becc7a7f07781','ask-71ade7d8152f4041','01a2af34-bd42-7dd6-8d0d-e188dee88be6','ask-batch-ac088234473cf1b9','ask-batch-ac088234473cf1b9',NULL,NULL,'{}','CNY','[{"role": "user", "content": "a line"}]',0,NULL,NULL,NULL,'2026-12-25 21:56:38.881117','2026-12-25 22:06:38.881117',1,NULL,NULL);
CREATE TABLE ob_ai_schema_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT ob_ai_schema_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "ob_ai_schema_version" VALUES('0001');
CREATE TABLE ob_ai_waiter (
	call_id TEXT NOT NULL, 
	provider TEXT NOT NULL, 
	model TEXT NOT NULL, 
	until DATETIME NOT NULL, 
	PRIMARY KEY (call_id)
);
CREATE INDEX ix_ob_ai_batch_line_created ON ob_ai_batch_line (created_at);
CREATE INDEX ix_ob_ai_batch_line_next ON ob_ai_batch_line (batch_id, done, number);
CREATE INDEX ix_ob_ai_call_canary ON ob_ai_call (prompt_hash) WHERE track = 'canary';
CREATE INDEX ix_ob_ai_call_day ON ob_ai_call (budget_day);
CREATE INDEX ix_ob_ai_call_flow ON ob_ai_call (root_flow) WHERE root_flow IS NOT NULL;
CREATE INDEX ix_ob_ai_call_pending ON ob_ai_call (expires_at) WHERE outcome = 'pending';
CREATE INDEX ix_ob_ai_call_started ON ob_ai_call (started_at);
CREATE INDEX ix_ob_ai_event_created ON ob_ai_event (position, created_at);
CREATE INDEX ix_ob_ai_key_expires ON ob_ai_key (expires_at);
CREATE INDEX ix_ob_ai_request_created ON ob_ai_request (created_at);
CREATE INDEX ix_ob_ai_request_kept ON ob_ai_request (created_at) WHERE erased_at IS NULL;
CREATE INDEX ix_ob_ai_request_user ON ob_ai_request (user_id) WHERE user_id IS NOT NULL AND erased_at IS NULL;
CREATE INDEX ix_ob_ai_request_workflow ON ob_ai_request (workflow_id);
COMMIT;
