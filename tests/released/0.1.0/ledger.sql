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
INSERT INTO "ob_ai_budget" VALUES('flow:ask-agent-09efc4df146893eb','1970-01-01',NULL,NULL,0,661120,0);
INSERT INTO "ob_ai_budget" VALUES('flow:flow-5662f550','1970-01-01',NULL,NULL,0,199120,0);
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
INSERT INTO "ob_ai_call" VALUES('ask-74ea073c53dadd19a807ca45.c6a336',1,'ask',0,'deepseek','deepseek-flash',0,0,'first','ask','v1',NULL,'current','3018afb1e9dbd1b6bb1501df1161f8fcb6727056768b5cee4002e7934679ac9a','1695d46efd1a6f11b880aaf7e14849153540ae20d89e5353ec0becc7a7f07781',1,'ok',NULL,NULL,200,'stop','deepseek-flash',NULL,'simulated-7ff65b5eb990',170,0,5,0,'1','0.02','4','off_peak','CNY',3912000,190000,166600,0,'2026-12-26','2026-12-25 21:44:03.423642','2026-12-25 21:45:18.423642','2026-12-25 21:44:03.454980',13,'ask-74ea073c53dadd19a807ca45','01a2af29-35b1-7871-9d3a-ef39fec6a336',NULL,NULL,NULL,NULL,'{}');
INSERT INTO "ob_ai_call" VALUES('city-88bea281f17f8b28.0e2d3d',1,'city',0,'glm','glm-5.3-flash',0,0,'first','ask','v1',NULL,'current','3018afb1e9dbd1b6bb1501df1161f8fcb6727056768b5cee4002e7934679ac9a','850134575e305924308b5913057d98ace0e2cc10253a93408e8209091c688098',0,'not_filed',NULL,'glm-5.3-flash is not in providers.glm.filed_models (算法备案)',NULL,NULL,NULL,NULL,NULL,0,0,0,0,NULL,NULL,NULL,NULL,'CNY',0,0,0,0,'2026-12-26','2026-12-25 21:44:03.650984',NULL,'2026-12-25 21:44:03.650984',NULL,'city-88bea281f17f8b28','01a2af29-3719-7503-9f0c-882e990e2d3d',NULL,NULL,NULL,NULL,'{}');
INSERT INTO "ob_ai_call" VALUES('city-88bea281f17f8b28.0e2d3d',2,'city',0,'deepseek','deepseek-flash',1,0,'failover','ask','v1',NULL,'current','3018afb1e9dbd1b6bb1501df1161f8fcb6727056768b5cee4002e7934679ac9a','850134575e305924308b5913057d98ace0e2cc10253a93408e8209091c688098',1,'provider_error','server_error','the provider failed (HTTP 503: Server overloaded)',503,NULL,NULL,NULL,NULL,0,0,0,0,NULL,NULL,NULL,NULL,'CNY',4124000,0,0,0,'2026-12-26','2026-12-25 21:44:03.685375','2026-12-25 21:45:18.685375','2026-12-25 21:44:03.695491',5,'city-88bea281f17f8b28','01a2af29-3719-7503-9f0c-882e990e2d3d',NULL,NULL,NULL,NULL,'{}');
INSERT INTO "ob_ai_call" VALUES('city-88bea281f17f8b28.0e2d3d',3,'city',0,'deepseek','deepseek-flash',1,0,'retry','ask','v1',NULL,'current','3018afb1e9dbd1b6bb1501df1161f8fcb6727056768b5cee4002e7934679ac9a','850134575e305924308b5913057d98ace0e2cc10253a93408e8209091c688098',1,'invalid_output','invalid_output','the answer was invalid: it is not valid JSON (Expecting value: line 1 column 1 (char 0))',200,'stop','deepseek-flash',NULL,'simulated-7ff659e6e450',223,128,1,0,'1','0.02','4','off_peak','CNY',4124000,101560,93100,0,'2026-12-26','2026-12-25 21:44:04.697986','2026-12-25 21:45:19.697986','2026-12-25 21:44:04.715229',8,'city-88bea281f17f8b28','01a2af29-3719-7503-9f0c-882e990e2d3d',NULL,NULL,NULL,NULL,'{}');
INSERT INTO "ob_ai_call" VALUES('city-88bea281f17f8b28.0e2d3d',4,'city',0,'deepseek','deepseek-flash',1,1,'re-ask','ask','v1',NULL,'current','3018afb1e9dbd1b6bb1501df1161f8fcb6727056768b5cee4002e7934679ac9a','850134575e305924308b5913057d98ace0e2cc10253a93408e8209091c688098',1,'invalid_output','invalid_output','the answer was invalid: it is not valid JSON (Expecting value: line 1 column 1 (char 0))',200,'stop','deepseek-flash',NULL,'simulated-7ff659e89b50',261,192,2,0,'1','0.02','4','off_peak','CNY',4274000,80840,67620,0,'2026-12-26','2026-12-25 21:44:04.775540','2026-12-25 21:45:19.775540','2026-12-25 21:44:04.786658',4,'city-88bea281f17f8b28','01a2af29-3719-7503-9f0c-882e990e2d3d',NULL,NULL,NULL,NULL,'{}');
INSERT INTO "ob_ai_call" VALUES('city-88bea281f17f8b28.0e2d3d',5,'city',0,'other','flat',2,0,'failover','ask','v1',NULL,'current','3018afb1e9dbd1b6bb1501df1161f8fcb6727056768b5cee4002e7934679ac9a','850134575e305924308b5913057d98ace0e2cc10253a93408e8209091c688098',1,'ok',NULL,NULL,200,'stop','flat',NULL,'simulated-7ff659e88d90',223,0,6,0,'2','0.04','8','flat','CNY',8248000,494000,437080,0,'2026-12-26','2026-12-25 21:44:04.843469','2026-12-25 21:45:19.843469','2026-12-25 21:44:04.856473',6,'city-88bea281f17f8b28','01a2af29-3719-7503-9f0c-882e990e2d3d',NULL,NULL,NULL,NULL,'{}');
INSERT INTO "ob_ai_call" VALUES('ask-37836cd1d642839a.babb6c',1,'ask',0,'deepseek','deepseek-flash',0,0,'first','ask','v1',NULL,'current','3018afb1e9dbd1b6bb1501df1161f8fcb6727056768b5cee4002e7934679ac9a','1695d46efd1a6f11b880aaf7e14849153540ae20d89e5353ec0becc7a7f07781',1,'provider_error','bad_request','the provider rejected the request (HTTP 400: Invalid request)',400,NULL,NULL,NULL,NULL,0,0,0,0,NULL,NULL,NULL,NULL,'CNY',3917000,0,0,0,'2026-12-26','2026-12-25 21:44:04.961971','2026-12-25 21:45:19.961971','2026-12-25 21:44:04.972765',4,'ask-37836cd1d642839a','01a2af29-3c2a-7c64-8c8a-361ce5babb6c',NULL,NULL,NULL,NULL,'{}');
INSERT INTO "ob_ai_call" VALUES('ask-c15c444e551aa0ba.3a825d',1,'ask',0,'deepseek','deepseek-flash',0,0,'first','ask','v1',NULL,'current','3018afb1e9dbd1b6bb1501df1161f8fcb6727056768b5cee4002e7934679ac9a','1695d46efd1a6f11b880aaf7e14849153540ae20d89e5353ec0becc7a7f07781',1,'cancelled',NULL,'the call ended with CallCancelled while the request was out',NULL,NULL,NULL,NULL,NULL,0,0,0,0,NULL,NULL,NULL,NULL,'CNY',3911000,3911000,0,1,'2026-12-26','2026-12-25 21:44:05.142255','2026-12-25 21:45:20.142255',NULL,NULL,'ask-c15c444e551aa0ba','01a2af29-3cd8-73e3-bc48-41f7533a825d',NULL,'tight',NULL,NULL,'{}');
INSERT INTO "ob_ai_call" VALUES('ask-33294bc65eee452a.b48a59',1,'ask',0,'deepseek','deepseek-flash',0,0,'first','ask','v1',NULL,'current','3018afb1e9dbd1b6bb1501df1161f8fcb6727056768b5cee4002e7934679ac9a','1695d46efd1a6f11b880aaf7e14849153540ae20d89e5353ec0becc7a7f07781',1,'ok',NULL,NULL,200,'tool_calls','deepseek-flash',NULL,'simulated-7ff659ea3e50',288,0,29,0,'1','0.02','4','off_peak','CNY',4851000,404000,282240,0,'2026-12-26','2026-12-25 21:44:06.446939','2026-12-25 21:45:21.446939','2026-12-25 21:44:06.463518',8,'ask-33294bc65eee452a','01a2af29-41d8-7bdb-bf3e-b9a01eb48a59','ask-agent-09efc4df146893eb','ask-agent-09efc4df146893eb',NULL,NULL,'{}');
INSERT INTO "ob_ai_call" VALUES('ask-7389f5e5e3a840d1.06048e',1,'ask',0,'deepseek','deepseek-flash',0,0,'first','ask','v1',NULL,'current','3018afb1e9dbd1b6bb1501df1161f8fcb6727056768b5cee4002e7934679ac9a','1695d46efd1a6f11b880aaf7e14849153540ae20d89e5353ec0becc7a7f07781',1,'ok',NULL,NULL,200,'stop','deepseek-flash',NULL,'simulated-7ff658d7ca10',392,256,29,0,'1','0.02','4','off_peak','CNY',5418000,257120,133280,0,'2026-12-26','2026-12-25 21:44:06.688726','2026-12-25 21:45:21.688726','2026-12-25 21:44:06.700458',4,'ask-7389f5e5e3a840d1','01a2af29-42d2-77e4-af7a-c01f1d06048e','ask-agent-09efc4df146893eb','ask-agent-09efc4df146893eb',NULL,NULL,'{}');
INSERT INTO "ob_ai_call" VALUES('ask-345f1e03275e48c4.6f3c86',1,'ask',0,'deepseek','deepseek-flash',0,0,'first','ask','v1',NULL,'current','3018afb1e9dbd1b6bb1501df1161f8fcb6727056768b5cee4002e7934679ac9a','1695d46efd1a6f11b880aaf7e14849153540ae20d89e5353ec0becc7a7f07781',1,'ok',NULL,NULL,200,'stop','deepseek-flash',NULL,'simulated-7ff658d8f710',169,128,14,0,'1','0.02','4','off_peak','CNY',3909000,99560,40180,0,'2026-12-26','2026-12-25 21:44:06.923962','2026-12-25 21:45:21.923962','2026-12-25 21:44:06.943785',5,'ask-345f1e03275e48c4','01a2af29-43a3-726f-9203-f61f2c6f3c86','flow-5662f550','flow-5662f550',NULL,NULL,'{}');
INSERT INTO "ob_ai_call" VALUES('ask-8660b557d4f54493.8844ee',1,'ask',0,'deepseek','deepseek-flash',0,0,'first','ask','v1',NULL,'current','3018afb1e9dbd1b6bb1501df1161f8fcb6727056768b5cee4002e7934679ac9a','1695d46efd1a6f11b880aaf7e14849153540ae20d89e5353ec0becc7a7f07781',1,'ok',NULL,NULL,200,'stop','deepseek-flash',NULL,'simulated-7ff658d92390',169,128,14,0,'1','0.02','4','off_peak','CNY',3909000,99560,40180,0,'2026-12-26','2026-12-25 21:44:06.949750','2026-12-25 21:45:21.949750','2026-12-25 21:44:06.965479',7,'ask-8660b557d4f54493','01a2af29-43b0-741e-911a-41ea0e8844ee','flow-5662f550','flow-5662f550',NULL,NULL,'{}');
INSERT INTO "ob_ai_call" VALUES('ask-41b3522efee04272.a1c031',1,'ask',0,'deepseek','deepseek-flash',0,0,'first','ask','v1',NULL,'current','3018afb1e9dbd1b6bb1501df1161f8fcb6727056768b5cee4002e7934679ac9a','1695d46efd1a6f11b880aaf7e14849153540ae20d89e5353ec0becc7a7f07781',1,'ok',NULL,NULL,200,'stop','deepseek-flash',NULL,'simulated-7ff658da1c90',170,128,15,0,'1','0.02','4','off_peak','CNY',3914000,104560,41160,0,'2026-12-26','2026-12-25 21:44:08.594712','2026-12-25 21:45:23.594712','2026-12-25 21:44:08.606436',4,'ask-41b3522efee04272','01a2af29-4a40-7154-97ac-ed42bda1c031','ask-batch-ac088234473cf1b9','ask-batch-ac088234473cf1b9',NULL,NULL,'{}');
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
INSERT INTO "ob_ai_exchange" VALUES('ask-74ea073c53dadd19a807ca45.c6a336',1,'an answer to keep','','[]',NULL,NULL,NULL);
INSERT INTO "ob_ai_exchange" VALUES('city-88bea281f17f8b28.0e2d3d',3,'no','','[]','That answer was rejected: it is not valid JSON (Expecting value: line 1 column 1 (char 0))
Reply again with only the corrected json.',NULL,NULL);
INSERT INTO "ob_ai_exchange" VALUES('city-88bea281f17f8b28.0e2d3d',4,'still no','','[]','That answer was rejected: it is not valid JSON (Expecting value: line 1 column 1 (char 0))
Reply again with only the corrected json.',NULL,NULL);
INSERT INTO "ob_ai_exchange" VALUES('city-88bea281f17f8b28.0e2d3d',5,'{"city": "[simulated]"}','','[]',NULL,0,23);
INSERT INTO "ob_ai_exchange" VALUES('ask-33294bc65eee452a.b48a59',1,'','','[{"id": "call_ae78579e75b9", "name": "add", "arguments": "{\"a\": 1}", "problem": null}, {"id": "call_a0286a5c6882", "name": "explode", "arguments": "{}", "problem": null}, {"id": "call_6857b6d37603", "name": "absent", "arguments": "{}", "problem": "There is no tool ''absent''. The tools are: add, explode."}]',NULL,NULL,NULL);
INSERT INTO "ob_ai_exchange" VALUES('ask-7389f5e5e3a840d1.06048e',1,'[simulated] A model would answer here. It was asked: Error: There is no tool ''absent''. The tools are: add, explode.','','[]',NULL,NULL,NULL);
INSERT INTO "ob_ai_exchange" VALUES('ask-345f1e03275e48c4.6f3c86',1,'[simulated] A model would answer here. It was asked: x','','[]',NULL,NULL,NULL);
INSERT INTO "ob_ai_exchange" VALUES('ask-8660b557d4f54493.8844ee',1,'[simulated] A model would answer here. It was asked: x','','[]',NULL,NULL,NULL);
INSERT INTO "ob_ai_exchange" VALUES('ask-41b3522efee04272.a1c031',1,'[simulated] A model would answer here. It was asked: a line','','[]',NULL,NULL,NULL);
CREATE TABLE ob_ai_key (
	key_hash TEXT NOT NULL, 
	fingerprint TEXT NOT NULL, 
	call_id TEXT NOT NULL, 
	expires_at DATETIME NOT NULL, 
	PRIMARY KEY (key_hash)
);
INSERT INTO "ob_ai_key" VALUES('1dadb5b8f2ec0716e8604ed9065b316a3900a708eb7ad0ca927f8adad898fdf2','80fd897618ff9b10b876d483c10427cf5989a2dadfaeae9d5cee1756a733080d','ask-74ea073c53dadd19a807ca45.c6a336','2027-01-24 21:44:03.368356');
INSERT INTO "ob_ai_key" VALUES('67ff9b34a856a1042663ebaead52a5efb57a7b5a9faa7738b39601ee1db796d3','f3e0a5d44d0d843f9f856713ee07abf3a047defe22bc89997009285ef94c4c81','ask-41b3522efee04272.a1c031','2027-01-24 21:44:08.551734');
CREATE TABLE ob_ai_ledger (
	ledger_id TEXT NOT NULL, 
	currency TEXT NOT NULL, 
	PRIMARY KEY (ledger_id)
);
INSERT INTO "ob_ai_ledger" VALUES('8926fbc3eb8f','CNY');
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
	PRIMARY KEY (call_id)
);
INSERT INTO "ob_ai_request" VALUES('ask-74ea073c53dadd19a807ca45.c6a336','ask',0,'ask','v1',NULL,'current','3018afb1e9dbd1b6bb1501df1161f8fcb6727056768b5cee4002e7934679ac9a','1695d46efd1a6f11b880aaf7e14849153540ae20d89e5353ec0becc7a7f07781','ask-74ea073c53dadd19a807ca45','01a2af29-35b1-7871-9d3a-ef39fec6a336',NULL,NULL,NULL,NULL,'{}','CNY','[{"role": "user", "content": "kept"}]',0,NULL,NULL,NULL,'2026-12-25 21:44:03.368356','2026-12-25 21:54:03.368356',1,NULL);
INSERT INTO "ob_ai_request" VALUES('city-88bea281f17f8b28.0e2d3d','city',0,'ask','v1',NULL,'current','3018afb1e9dbd1b6bb1501df1161f8fcb6727056768b5cee4002e7934679ac9a','850134575e305924308b5913057d98ace0e2cc10253a93408e8209091c688098','city-88bea281f17f8b28','01a2af29-3719-7503-9f0c-882e990e2d3d',NULL,NULL,NULL,NULL,'{}','CNY','[{"role": "user", "content": "a retry, a re-ask and a failover"}]',0,NULL,'{"additionalProperties":false,"properties":{"city":{"type":"string"}},"required":["city"],"type":"object"}',NULL,'2026-12-25 21:44:03.642527','2026-12-25 21:54:03.642527',5,NULL);
INSERT INTO "ob_ai_request" VALUES('ask-37836cd1d642839a.babb6c','ask',0,'ask','v1',NULL,'current','3018afb1e9dbd1b6bb1501df1161f8fcb6727056768b5cee4002e7934679ac9a','1695d46efd1a6f11b880aaf7e14849153540ae20d89e5353ec0becc7a7f07781','ask-37836cd1d642839a','01a2af29-3c2a-7c64-8c8a-361ce5babb6c',NULL,NULL,NULL,NULL,'{}','CNY','[{"role": "user", "content": "a failure"}]',0,NULL,NULL,NULL,'2026-12-25 21:44:04.936868','2026-12-25 21:54:04.936868',NULL,'RoutesExhausted');
INSERT INTO "ob_ai_request" VALUES('ask-c15c444e551aa0ba.3a825d','ask',0,'ask','v1',NULL,'current','3018afb1e9dbd1b6bb1501df1161f8fcb6727056768b5cee4002e7934679ac9a','1695d46efd1a6f11b880aaf7e14849153540ae20d89e5353ec0becc7a7f07781','ask-c15c444e551aa0ba','01a2af29-3cd8-73e3-bc48-41f7533a825d',NULL,'tight',NULL,NULL,'{}','CNY','[{"role": "user", "content": "out"}]',0,NULL,NULL,NULL,'2026-12-25 21:44:05.105012','2026-12-25 21:54:05.105012',NULL,'CallCancelled');
INSERT INTO "ob_ai_request" VALUES('ask-6055abba5128a380.0dbf7c','ask',0,'ask','v1',NULL,'current','3018afb1e9dbd1b6bb1501df1161f8fcb6727056768b5cee4002e7934679ac9a','1695d46efd1a6f11b880aaf7e14849153540ae20d89e5353ec0becc7a7f07781','ask-6055abba5128a380','01a2af29-3d4a-7bf8-b75b-569f870dbf7c',NULL,'tight',NULL,NULL,'{}','CNY','[{"role": "user", "content": "waits"}]',0,NULL,NULL,NULL,'2026-12-25 21:44:05.236413','2026-12-25 21:44:06.236413',NULL,'DeadlineExceeded');
INSERT INTO "ob_ai_request" VALUES('ask-33294bc65eee452a.b48a59','ask',0,'ask','v1',NULL,'current','3018afb1e9dbd1b6bb1501df1161f8fcb6727056768b5cee4002e7934679ac9a','1695d46efd1a6f11b880aaf7e14849153540ae20d89e5353ec0becc7a7f07781','ask-33294bc65eee452a','01a2af29-41d8-7bdb-bf3e-b9a01eb48a59','ask-agent-09efc4df146893eb','ask-agent-09efc4df146893eb',NULL,NULL,'{}','CNY','[{"role": "user", "content": "x"}]',0,NULL,NULL,'[{"function":{"description":"Add two numbers.","name":"add","parameters":{"additionalProperties":false,"properties":{"a":{"title":"A","type":"integer"},"b":{"default":10,"title":"B","type":"integer"}},"required":["a"],"title":"add","type":"object"}},"type":"function"},{"function":{"description":"","name":"explode","parameters":{"additionalProperties":false,"properties":{},"title":"explode","type":"object"}},"type":"function"}]','2026-12-25 21:44:06.413102','2026-12-25 21:54:06.413102',1,NULL);
INSERT INTO "ob_ai_request" VALUES('ask-7389f5e5e3a840d1.06048e','ask',0,'ask','v1',NULL,'current','3018afb1e9dbd1b6bb1501df1161f8fcb6727056768b5cee4002e7934679ac9a','1695d46efd1a6f11b880aaf7e14849153540ae20d89e5353ec0becc7a7f07781','ask-7389f5e5e3a840d1','01a2af29-42d2-77e4-af7a-c01f1d06048e','ask-agent-09efc4df146893eb','ask-agent-09efc4df146893eb',NULL,NULL,'{}','CNY','[{"content": "11", "role": "tool", "tool_call_id": "call_ae78579e75b9"}, {"content": "Error: no such order", "role": "tool", "tool_call_id": "call_a0286a5c6882"}, {"content": "Error: There is no tool ''absent''. The tools are: add, explode.", "role": "tool", "tool_call_id": "call_6857b6d37603"}]',0,'ask-33294bc65eee452a.b48a59',NULL,'[{"function":{"description":"Add two numbers.","name":"add","parameters":{"additionalProperties":false,"properties":{"a":{"title":"A","type":"integer"},"b":{"default":10,"title":"B","type":"integer"}},"required":["a"],"title":"add","type":"object"}},"type":"function"},{"function":{"description":"","name":"explode","parameters":{"additionalProperties":false,"properties":{},"title":"explode","type":"object"}},"type":"function"}]','2026-12-25 21:44:06.658714','2026-12-25 21:54:06.658714',1,NULL);
INSERT INTO "ob_ai_request" VALUES('ask-345f1e03275e48c4.6f3c86','ask',0,'ask','v1',NULL,'current','3018afb1e9dbd1b6bb1501df1161f8fcb6727056768b5cee4002e7934679ac9a','1695d46efd1a6f11b880aaf7e14849153540ae20d89e5353ec0becc7a7f07781','ask-345f1e03275e48c4','01a2af29-43a3-726f-9203-f61f2c6f3c86','flow-5662f550','flow-5662f550',NULL,NULL,'{}','CNY','[{"role": "user", "content": "x"}]',0,NULL,NULL,NULL,'2026-12-25 21:44:06.875882','2026-12-25 21:54:06.875882',1,NULL);
INSERT INTO "ob_ai_request" VALUES('ask-8660b557d4f54493.8844ee','ask',0,'ask','v1',NULL,'current','3018afb1e9dbd1b6bb1501df1161f8fcb6727056768b5cee4002e7934679ac9a','1695d46efd1a6f11b880aaf7e14849153540ae20d89e5353ec0becc7a7f07781','ask-8660b557d4f54493','01a2af29-43b0-741e-911a-41ea0e8844ee','flow-5662f550','flow-5662f550',NULL,NULL,'{}','CNY','[{"role": "user", "content": "x"}]',0,NULL,NULL,NULL,'2026-12-25 21:44:06.904367','2026-12-25 21:54:06.904367',1,NULL);
INSERT INTO "ob_ai_request" VALUES('ask-41b3522efee04272.a1c031','ask',0,'ask','v1',NULL,'current','3018afb1e9dbd1b6bb1501df1161f8fcb6727056768b5cee4002e7934679ac9a','1695d46efd1a6f11b880aaf7e14849153540ae20d89e5353ec0becc7a7f07781','ask-41b3522efee04272','01a2af29-4a40-7154-97ac-ed42bda1c031','ask-batch-ac088234473cf1b9','ask-batch-ac088234473cf1b9',NULL,NULL,'{}','CNY','[{"role": "user", "content": "a line"}]',0,NULL,NULL,NULL,'2026-12-25 21:44:08.551734','2026-12-25 21:54:08.551734',1,NULL);
CREATE TABLE ob_ai_schema_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT ob_ai_schema_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "ob_ai_schema_version" VALUES('0001');
CREATE INDEX ix_ob_ai_batch_line_next ON ob_ai_batch_line (batch_id, done, number);
CREATE INDEX ix_ob_ai_call_canary ON ob_ai_call (prompt_hash) WHERE track = 'canary';
CREATE INDEX ix_ob_ai_call_day ON ob_ai_call (budget_day);
CREATE INDEX ix_ob_ai_call_flow ON ob_ai_call (root_flow) WHERE root_flow IS NOT NULL;
CREATE INDEX ix_ob_ai_call_pending ON ob_ai_call (expires_at) WHERE outcome = 'pending';
CREATE INDEX ix_ob_ai_call_started ON ob_ai_call (started_at);
CREATE INDEX ix_ob_ai_event_created ON ob_ai_event (position, created_at);
CREATE INDEX ix_ob_ai_key_expires ON ob_ai_key (expires_at);
CREATE INDEX ix_ob_ai_request_created ON ob_ai_request (created_at);
CREATE INDEX ix_ob_ai_request_workflow ON ob_ai_request (workflow_id);
COMMIT;
