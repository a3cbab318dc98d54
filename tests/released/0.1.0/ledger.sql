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
	stripe INTEGER NOT NULL, 
	cap_nanos BIGINT, 
	chosen_cap_nanos BIGINT, 
	refusals INTEGER NOT NULL, 
	spent_nanos BIGINT NOT NULL, 
	held_nanos BIGINT NOT NULL, 
	PRIMARY KEY (scope, day, stripe)
);
INSERT INTO "ob_ai_budget" VALUES('platform','2026-12-26',0,200000000000,NULL,0,5742200,0);
INSERT INTO "ob_ai_budget" VALUES('flow:tight','1970-01-01',0,5868000,5868000,0,3911000,0);
INSERT INTO "ob_ai_budget" VALUES('flow:ask-agent-977c9576e864e79d','1970-01-01',0,NULL,NULL,0,661120,0);
INSERT INTO "ob_ai_budget" VALUES('flow:flow-04b305bc','1970-01-01',0,NULL,NULL,0,199120,0);
INSERT INTO "ob_ai_budget" VALUES('flow:ask-batch-ac088234473cf1b9','1970-01-01',0,NULL,NULL,0,104560,0);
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
INSERT INTO "ob_ai_call" VALUES('ask-74ea073c53dadd19a807ca45.22e43d',1,'ask',0,'deepseek','deepseek-flash',0,0,'first','ask','v1',NULL,'current','3018afb1e9dbd1b6bb1501df1161f8fcb6727056768b5cee4002e7934679ac9a','1695d46efd1a6f11b880aaf7e14849153540ae20d89e5353ec0becc7a7f07781',1,'ok',NULL,NULL,200,'stop','deepseek-flash',NULL,'simulated-cdca31b0eab59017',170,0,5,0,'1','0.02','4','off_peak','CNY',3912000,190000,166600,0,'2026-12-26','2026-12-26 04:10:21.236448','2026-12-26 04:11:36.236448','2026-12-26 04:10:21.255165',8,'ask-74ea073c53dadd19a807ca45','01a2b08a-e063-7ed2-8c16-dff68622e43d',NULL,NULL,NULL,NULL,'{}');
INSERT INTO "ob_ai_call" VALUES('city-0d97a42aed4a0615.a242d7',1,'city',0,'glm','glm-5.3-flash',0,0,'first','ask','v1',NULL,'current','3018afb1e9dbd1b6bb1501df1161f8fcb6727056768b5cee4002e7934679ac9a','850134575e305924308b5913057d98ace0e2cc10253a93408e8209091c688098',0,'not_filed',NULL,'glm-5.3-flash is not in providers.glm.filed_models (算法备案)',NULL,NULL,NULL,NULL,NULL,0,0,0,0,NULL,NULL,NULL,NULL,'CNY',0,0,0,0,'2026-12-26','2026-12-26 04:10:21.369258',NULL,'2026-12-26 04:10:21.369258',NULL,'city-0d97a42aed4a0615','01a2b08a-e129-7194-a297-8010eca242d7',NULL,NULL,NULL,NULL,'{}');
INSERT INTO "ob_ai_call" VALUES('city-0d97a42aed4a0615.a242d7',2,'city',0,'deepseek','deepseek-flash',1,0,'failover','ask','v1',NULL,'current','3018afb1e9dbd1b6bb1501df1161f8fcb6727056768b5cee4002e7934679ac9a','850134575e305924308b5913057d98ace0e2cc10253a93408e8209091c688098',1,'provider_error','server_error','the provider failed (HTTP 503: Server overloaded)',503,NULL,NULL,NULL,NULL,0,0,0,0,NULL,NULL,NULL,NULL,'CNY',4124000,0,0,0,'2026-12-26','2026-12-26 04:10:21.401029','2026-12-26 04:11:36.401029','2026-12-26 04:10:21.408077',4,'city-0d97a42aed4a0615','01a2b08a-e129-7194-a297-8010eca242d7',NULL,NULL,NULL,NULL,'{}');
INSERT INTO "ob_ai_call" VALUES('city-0d97a42aed4a0615.a242d7',3,'city',0,'deepseek','deepseek-flash',1,0,'retry','ask','v1',NULL,'current','3018afb1e9dbd1b6bb1501df1161f8fcb6727056768b5cee4002e7934679ac9a','850134575e305924308b5913057d98ace0e2cc10253a93408e8209091c688098',1,'invalid_output','invalid_output','the answer was invalid: it is not valid JSON (Expecting value: line 1 column 1 (char 0))',200,'stop','deepseek-flash',NULL,'simulated-91ccaa484df68347',223,128,1,0,'1','0.02','4','off_peak','CNY',4124000,101560,93100,0,'2026-12-26','2026-12-26 04:10:22.405806','2026-12-26 04:11:37.405806','2026-12-26 04:10:22.412086',3,'city-0d97a42aed4a0615','01a2b08a-e129-7194-a297-8010eca242d7',NULL,NULL,NULL,NULL,'{}');
INSERT INTO "ob_ai_call" VALUES('city-0d97a42aed4a0615.a242d7',4,'city',0,'deepseek','deepseek-flash',1,1,'re-ask','ask','v1',NULL,'current','3018afb1e9dbd1b6bb1501df1161f8fcb6727056768b5cee4002e7934679ac9a','850134575e305924308b5913057d98ace0e2cc10253a93408e8209091c688098',1,'invalid_output','invalid_output','the answer was invalid: it is not valid JSON (Expecting value: line 1 column 1 (char 0))',200,'stop','deepseek-flash',NULL,'simulated-29cbe3da79779bcf',261,192,2,0,'1','0.02','4','off_peak','CNY',4274000,80840,67620,0,'2026-12-26','2026-12-26 04:10:22.449922','2026-12-26 04:11:37.449922','2026-12-26 04:10:22.455314',3,'city-0d97a42aed4a0615','01a2b08a-e129-7194-a297-8010eca242d7',NULL,NULL,NULL,NULL,'{}');
INSERT INTO "ob_ai_call" VALUES('city-0d97a42aed4a0615.a242d7',5,'city',0,'other','flat',2,0,'failover','ask','v1',NULL,'current','3018afb1e9dbd1b6bb1501df1161f8fcb6727056768b5cee4002e7934679ac9a','850134575e305924308b5913057d98ace0e2cc10253a93408e8209091c688098',1,'ok',NULL,NULL,200,'stop','flat',NULL,'simulated-c01d4bc9ac512a35',223,0,6,0,'2','0.04','8','flat','CNY',8248000,494000,437080,0,'2026-12-26','2026-12-26 04:10:22.487597','2026-12-26 04:11:37.487597','2026-12-26 04:10:22.495428',5,'city-0d97a42aed4a0615','01a2b08a-e129-7194-a297-8010eca242d7',NULL,NULL,NULL,NULL,'{}');
INSERT INTO "ob_ai_call" VALUES('ask-918a6fba013f8025.75b200',1,'ask',0,'deepseek','deepseek-flash',0,0,'first','ask','v1',NULL,'current','3018afb1e9dbd1b6bb1501df1161f8fcb6727056768b5cee4002e7934679ac9a','1695d46efd1a6f11b880aaf7e14849153540ae20d89e5353ec0becc7a7f07781',1,'provider_error','bad_request','the provider rejected the request (HTTP 400: Invalid request)',400,NULL,NULL,NULL,NULL,0,0,0,0,NULL,NULL,NULL,NULL,'CNY',3917000,0,0,0,'2026-12-26','2026-12-26 04:10:22.568356','2026-12-26 04:11:37.568356','2026-12-26 04:10:22.573454',3,'ask-918a6fba013f8025','01a2b08a-e5c5-77a9-a873-5e3cd275b200',NULL,NULL,NULL,NULL,'{}');
INSERT INTO "ob_ai_call" VALUES('ask-dba44e2ae54dcb22.28b7f6',1,'ask',0,'deepseek','deepseek-flash',0,0,'first','ask','v1',NULL,'current','3018afb1e9dbd1b6bb1501df1161f8fcb6727056768b5cee4002e7934679ac9a','1695d46efd1a6f11b880aaf7e14849153540ae20d89e5353ec0becc7a7f07781',1,'cancelled',NULL,'the call ended with CallCancelled while the request was out',NULL,NULL,NULL,NULL,NULL,0,0,0,0,NULL,NULL,NULL,NULL,'CNY',3911000,3911000,0,1,'2026-12-26','2026-12-26 04:10:22.693075','2026-12-26 04:11:37.693075',NULL,NULL,'ask-dba44e2ae54dcb22','01a2b08a-e640-7108-ab4d-88793928b7f6',NULL,'tight',NULL,NULL,'{}');
INSERT INTO "ob_ai_call" VALUES('ask-2f017cccccae4290.e76e56',1,'ask',0,'deepseek','deepseek-flash',0,0,'first','ask','v1',NULL,'current','3018afb1e9dbd1b6bb1501df1161f8fcb6727056768b5cee4002e7934679ac9a','1695d46efd1a6f11b880aaf7e14849153540ae20d89e5353ec0becc7a7f07781',1,'ok',NULL,NULL,200,'tool_calls','deepseek-flash',NULL,'simulated-83abc58627f3c4a3',288,0,29,0,'1','0.02','4','off_peak','CNY',4851000,404000,282240,0,'2026-12-26','2026-12-26 04:10:23.974840','2026-12-26 04:11:38.974840','2026-12-26 04:10:23.990177',7,'ask-2f017cccccae4290','01a2b08a-eb0f-71c9-9aef-353591e76e56','ask-agent-977c9576e864e79d','ask-agent-977c9576e864e79d',NULL,NULL,'{}');
INSERT INTO "ob_ai_call" VALUES('ask-ac56268cf6cd4a18.ad024d',1,'ask',0,'deepseek','deepseek-flash',0,0,'first','ask','v1',NULL,'current','3018afb1e9dbd1b6bb1501df1161f8fcb6727056768b5cee4002e7934679ac9a','1695d46efd1a6f11b880aaf7e14849153540ae20d89e5353ec0becc7a7f07781',1,'ok',NULL,NULL,200,'stop','deepseek-flash',NULL,'simulated-486e74e847f9f1dc',392,256,29,0,'1','0.02','4','off_peak','CNY',5418000,257120,133280,0,'2026-12-26','2026-12-26 04:10:24.285784','2026-12-26 04:11:39.285784','2026-12-26 04:10:24.295379',5,'ask-ac56268cf6cd4a18','01a2b08a-ec4a-7597-9ee0-ab4f22ad024d','ask-agent-977c9576e864e79d','ask-agent-977c9576e864e79d',NULL,NULL,'{}');
INSERT INTO "ob_ai_call" VALUES('ask-250db79037474fd5.2fd507',1,'ask',0,'deepseek','deepseek-flash',0,0,'first','ask','v1',NULL,'current','3018afb1e9dbd1b6bb1501df1161f8fcb6727056768b5cee4002e7934679ac9a','1695d46efd1a6f11b880aaf7e14849153540ae20d89e5353ec0becc7a7f07781',1,'ok',NULL,NULL,200,'stop','deepseek-flash',NULL,'simulated-572a8fabeb04a7d7',169,128,14,0,'1','0.02','4','off_peak','CNY',3909000,99560,40180,0,'2026-12-26','2026-12-26 04:10:24.530518','2026-12-26 04:11:39.530518','2026-12-26 04:10:24.545445',7,'ask-250db79037474fd5','01a2b08a-ed2f-77df-b3d3-b6fd402fd507','flow-04b305bc','flow-04b305bc',NULL,NULL,'{}');
INSERT INTO "ob_ai_call" VALUES('ask-ad11be3257c34696.5445ce',1,'ask',0,'deepseek','deepseek-flash',0,0,'first','ask','v1',NULL,'current','3018afb1e9dbd1b6bb1501df1161f8fcb6727056768b5cee4002e7934679ac9a','1695d46efd1a6f11b880aaf7e14849153540ae20d89e5353ec0becc7a7f07781',1,'ok',NULL,NULL,200,'stop','deepseek-flash',NULL,'simulated-c4b51dfd388f2d2b',169,128,14,0,'1','0.02','4','off_peak','CNY',3909000,99560,40180,0,'2026-12-26','2026-12-26 04:10:24.559672','2026-12-26 04:11:39.559672','2026-12-26 04:10:24.573146',7,'ask-ad11be3257c34696','01a2b08a-ed41-7ca5-8368-0977275445ce','flow-04b305bc','flow-04b305bc',NULL,NULL,'{}');
INSERT INTO "ob_ai_call" VALUES('ask-0360f6382aa948bf.f76e43',1,'ask',0,'deepseek','deepseek-flash',0,0,'first','ask','v1',NULL,'current','3018afb1e9dbd1b6bb1501df1161f8fcb6727056768b5cee4002e7934679ac9a','1695d46efd1a6f11b880aaf7e14849153540ae20d89e5353ec0becc7a7f07781',1,'ok',NULL,NULL,200,'stop','deepseek-flash',NULL,'simulated-8a7794709134d21c',170,128,15,0,'1','0.02','4','off_peak','CNY',3914000,104560,41160,0,'2026-12-26','2026-12-26 04:10:25.977266','2026-12-26 04:11:40.977266','2026-12-26 04:10:25.983035',3,'ask-0360f6382aa948bf','01a2b08a-f2fa-7d68-beb2-7c2dfcf76e43','ask-batch-ac088234473cf1b9','ask-batch-ac088234473cf1b9',NULL,NULL,'{}');
CREATE TABLE ob_ai_erasure (
	number INTEGER NOT NULL, 
	user_id TEXT NOT NULL, 
	tenant TEXT, 
	erased_at DATETIME NOT NULL, 
	PRIMARY KEY (number)
);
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
INSERT INTO "ob_ai_exchange" VALUES('ask-74ea073c53dadd19a807ca45.22e43d',1,'an answer to keep','','[]',NULL,NULL,NULL);
INSERT INTO "ob_ai_exchange" VALUES('city-0d97a42aed4a0615.a242d7',3,'no','','[]','That answer was rejected: it is not valid JSON (Expecting value: line 1 column 1 (char 0))
Reply again with only the corrected json.',NULL,NULL);
INSERT INTO "ob_ai_exchange" VALUES('city-0d97a42aed4a0615.a242d7',4,'still no','','[]','That answer was rejected: it is not valid JSON (Expecting value: line 1 column 1 (char 0))
Reply again with only the corrected json.',NULL,NULL);
INSERT INTO "ob_ai_exchange" VALUES('city-0d97a42aed4a0615.a242d7',5,'{"city": "[simulated]"}','','[]',NULL,0,23);
INSERT INTO "ob_ai_exchange" VALUES('ask-2f017cccccae4290.e76e56',1,'','','[{"id": "call_4600b3955e5e", "name": "add", "arguments": "{\"a\": 1}", "problem": null}, {"id": "call_09aa1c1afa2b", "name": "explode", "arguments": "{}", "problem": null}, {"id": "call_5dce8cdf28f1", "name": "absent", "arguments": "{}", "problem": "There is no tool ''absent''. The tools are: add, explode."}]',NULL,NULL,NULL);
INSERT INTO "ob_ai_exchange" VALUES('ask-ac56268cf6cd4a18.ad024d',1,'[simulated] A model would answer here. It was asked: Error: There is no tool ''absent''. The tools are: add, explode.','','[]',NULL,NULL,NULL);
INSERT INTO "ob_ai_exchange" VALUES('ask-250db79037474fd5.2fd507',1,'[simulated] A model would answer here. It was asked: x','','[]',NULL,NULL,NULL);
INSERT INTO "ob_ai_exchange" VALUES('ask-ad11be3257c34696.5445ce',1,'[simulated] A model would answer here. It was asked: x','','[]',NULL,NULL,NULL);
INSERT INTO "ob_ai_exchange" VALUES('ask-0360f6382aa948bf.f76e43',1,'[simulated] A model would answer here. It was asked: a line','','[]',NULL,NULL,NULL);
CREATE TABLE ob_ai_key (
	key_hash TEXT NOT NULL, 
	fingerprint TEXT NOT NULL, 
	call_id TEXT NOT NULL, 
	expires_at DATETIME NOT NULL, 
	PRIMARY KEY (key_hash)
);
INSERT INTO "ob_ai_key" VALUES('1dadb5b8f2ec0716e8604ed9065b316a3900a708eb7ad0ca927f8adad898fdf2','80fd897618ff9b10b876d483c10427cf5989a2dadfaeae9d5cee1756a733080d','ask-74ea073c53dadd19a807ca45.22e43d','2027-01-25 04:10:21.205935');
INSERT INTO "ob_ai_key" VALUES('67ff9b34a856a1042663ebaead52a5efb57a7b5a9faa7738b39601ee1db796d3','f3e0a5d44d0d843f9f856713ee07abf3a047defe22bc89997009285ef94c4c81','ask-0360f6382aa948bf.f76e43','2027-01-25 04:10:25.955902');
CREATE TABLE ob_ai_ledger (
	ledger_id TEXT NOT NULL, 
	currency TEXT NOT NULL, 
	PRIMARY KEY (ledger_id)
);
INSERT INTO "ob_ai_ledger" VALUES('d5e449d14724','CNY');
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
INSERT INTO "ob_ai_request" VALUES('ask-74ea073c53dadd19a807ca45.22e43d','ask',0,'ask','v1',NULL,'current','3018afb1e9dbd1b6bb1501df1161f8fcb6727056768b5cee4002e7934679ac9a','1695d46efd1a6f11b880aaf7e14849153540ae20d89e5353ec0becc7a7f07781','ask-74ea073c53dadd19a807ca45','01a2b08a-e063-7ed2-8c16-dff68622e43d',NULL,NULL,NULL,NULL,'{}','CNY','[{"role": "user", "content": "kept"}]',0,NULL,NULL,NULL,'2026-12-26 04:10:21.205935','2026-12-26 04:20:21.205935',1,NULL,NULL);
INSERT INTO "ob_ai_request" VALUES('city-0d97a42aed4a0615.a242d7','city',0,'ask','v1',NULL,'current','3018afb1e9dbd1b6bb1501df1161f8fcb6727056768b5cee4002e7934679ac9a','850134575e305924308b5913057d98ace0e2cc10253a93408e8209091c688098','city-0d97a42aed4a0615','01a2b08a-e129-7194-a297-8010eca242d7',NULL,NULL,NULL,NULL,'{}','CNY','[{"role": "user", "content": "a retry, a re-ask and a failover"}]',0,NULL,'{"additionalProperties":false,"properties":{"city":{"type":"string"}},"required":["city"],"type":"object"}',NULL,'2026-12-26 04:10:21.369258','2026-12-26 04:20:21.369258',5,NULL,NULL);
INSERT INTO "ob_ai_request" VALUES('ask-918a6fba013f8025.75b200','ask',0,'ask','v1',NULL,'current','3018afb1e9dbd1b6bb1501df1161f8fcb6727056768b5cee4002e7934679ac9a','1695d46efd1a6f11b880aaf7e14849153540ae20d89e5353ec0becc7a7f07781','ask-918a6fba013f8025','01a2b08a-e5c5-77a9-a873-5e3cd275b200',NULL,NULL,NULL,NULL,'{}','CNY','[{"role": "user", "content": "a failure"}]',0,NULL,NULL,NULL,'2026-12-26 04:10:22.549758','2026-12-26 04:20:22.549758',NULL,'RoutesExhausted',NULL);
INSERT INTO "ob_ai_request" VALUES('ask-dba44e2ae54dcb22.28b7f6','ask',0,'ask','v1',NULL,'current','3018afb1e9dbd1b6bb1501df1161f8fcb6727056768b5cee4002e7934679ac9a','1695d46efd1a6f11b880aaf7e14849153540ae20d89e5353ec0becc7a7f07781','ask-dba44e2ae54dcb22','01a2b08a-e640-7108-ab4d-88793928b7f6',NULL,'tight',NULL,NULL,'{}','CNY','[{"role": "user", "content": "out"}]',0,NULL,NULL,NULL,'2026-12-26 04:10:22.675385','2026-12-26 04:20:22.675385',NULL,'CallCancelled',NULL);
INSERT INTO "ob_ai_request" VALUES('ask-40641f0ec9f2c275.3a53ff','ask',0,'ask','v1',NULL,'current','3018afb1e9dbd1b6bb1501df1161f8fcb6727056768b5cee4002e7934679ac9a','1695d46efd1a6f11b880aaf7e14849153540ae20d89e5353ec0becc7a7f07781','ask-40641f0ec9f2c275','01a2b08a-e681-77b1-ac46-6f26853a53ff',NULL,'tight',NULL,NULL,'{}','CNY','[{"role": "user", "content": "waits"}]',0,NULL,NULL,NULL,'2026-12-26 04:10:22.738490','2026-12-26 04:10:23.738490',NULL,'DeadlineExceeded',NULL);
INSERT INTO "ob_ai_request" VALUES('ask-2f017cccccae4290.e76e56','ask',0,'ask','v1',NULL,'current','3018afb1e9dbd1b6bb1501df1161f8fcb6727056768b5cee4002e7934679ac9a','1695d46efd1a6f11b880aaf7e14849153540ae20d89e5353ec0becc7a7f07781','ask-2f017cccccae4290','01a2b08a-eb0f-71c9-9aef-353591e76e56','ask-agent-977c9576e864e79d','ask-agent-977c9576e864e79d',NULL,NULL,'{}','CNY','[{"role": "user", "content": "x"}]',0,NULL,NULL,'[{"function":{"description":"Add two numbers.","name":"add","parameters":{"additionalProperties":false,"properties":{"a":{"title":"A","type":"integer"},"b":{"default":10,"title":"B","type":"integer"}},"required":["a"],"title":"add","type":"object"}},"type":"function"},{"function":{"description":"","name":"explode","parameters":{"additionalProperties":false,"properties":{},"title":"explode","type":"object"}},"type":"function"}]','2026-12-26 04:10:23.943712','2026-12-26 04:20:23.943712',1,NULL,NULL);
INSERT INTO "ob_ai_request" VALUES('ask-ac56268cf6cd4a18.ad024d','ask',0,'ask','v1',NULL,'current','3018afb1e9dbd1b6bb1501df1161f8fcb6727056768b5cee4002e7934679ac9a','1695d46efd1a6f11b880aaf7e14849153540ae20d89e5353ec0becc7a7f07781','ask-ac56268cf6cd4a18','01a2b08a-ec4a-7597-9ee0-ab4f22ad024d','ask-agent-977c9576e864e79d','ask-agent-977c9576e864e79d',NULL,NULL,'{}','CNY','[{"content": "11", "role": "tool", "tool_call_id": "call_4600b3955e5e"}, {"content": "Error: no such order", "role": "tool", "tool_call_id": "call_09aa1c1afa2b"}, {"content": "Error: There is no tool ''absent''. The tools are: add, explode.", "role": "tool", "tool_call_id": "call_5dce8cdf28f1"}]',0,'ask-2f017cccccae4290.e76e56',NULL,'[{"function":{"description":"Add two numbers.","name":"add","parameters":{"additionalProperties":false,"properties":{"a":{"title":"A","type":"integer"},"b":{"default":10,"title":"B","type":"integer"}},"required":["a"],"title":"add","type":"object"}},"type":"function"},{"function":{"description":"","name":"explode","parameters":{"additionalProperties":false,"properties":{},"title":"explode","type":"object"}},"type":"function"}]','2026-12-26 04:10:24.259893','2026-12-26 04:20:24.259893',1,NULL,NULL);
INSERT INTO "ob_ai_request" VALUES('ask-250db79037474fd5.2fd507','ask',0,'ask','v1',NULL,'current','3018afb1e9dbd1b6bb1501df1161f8fcb6727056768b5cee4002e7934679ac9a','1695d46efd1a6f11b880aaf7e14849153540ae20d89e5353ec0becc7a7f07781','ask-250db79037474fd5','01a2b08a-ed2f-77df-b3d3-b6fd402fd507','flow-04b305bc','flow-04b305bc',NULL,NULL,'{}','CNY','[{"role": "user", "content": "x"}]',0,NULL,NULL,NULL,'2026-12-26 04:10:24.488827','2026-12-26 04:20:24.488827',1,NULL,NULL);
INSERT INTO "ob_ai_request" VALUES('ask-ad11be3257c34696.5445ce','ask',0,'ask','v1',NULL,'current','3018afb1e9dbd1b6bb1501df1161f8fcb6727056768b5cee4002e7934679ac9a','1695d46efd1a6f11b880aaf7e14849153540ae20d89e5353ec0becc7a7f07781','ask-ad11be3257c34696','01a2b08a-ed41-7ca5-8368-0977275445ce','flow-04b305bc','flow-04b305bc',NULL,NULL,'{}','CNY','[{"role": "user", "content": "x"}]',0,NULL,NULL,NULL,'2026-12-26 04:10:24.516940','2026-12-26 04:20:24.516940',1,NULL,NULL);
INSERT INTO "ob_ai_request" VALUES('ask-0360f6382aa948bf.f76e43','ask',0,'ask','v1',NULL,'current','3018afb1e9dbd1b6bb1501df1161f8fcb6727056768b5cee4002e7934679ac9a','1695d46efd1a6f11b880aaf7e14849153540ae20d89e5353ec0becc7a7f07781','ask-0360f6382aa948bf','01a2b08a-f2fa-7d68-beb2-7c2dfcf76e43','ask-batch-ac088234473cf1b9','ask-batch-ac088234473cf1b9',NULL,NULL,'{}','CNY','[{"role": "user", "content": "a line"}]',0,NULL,NULL,NULL,'2026-12-26 04:10:25.955902','2026-12-26 04:20:25.955902',1,NULL,NULL);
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
CREATE INDEX ix_ob_ai_erasure_user ON ob_ai_erasure (user_id);
CREATE INDEX ix_ob_ai_event_created ON ob_ai_event (position, created_at);
CREATE INDEX ix_ob_ai_key_expires ON ob_ai_key (expires_at);
CREATE INDEX ix_ob_ai_request_created ON ob_ai_request (created_at);
CREATE INDEX ix_ob_ai_request_kept ON ob_ai_request (created_at) WHERE erased_at IS NULL;
CREATE INDEX ix_ob_ai_request_user ON ob_ai_request (user_id) WHERE user_id IS NOT NULL AND erased_at IS NULL;
CREATE INDEX ix_ob_ai_request_workflow ON ob_ai_request (workflow_id);
COMMIT;
