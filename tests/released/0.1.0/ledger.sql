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
INSERT INTO "ob_ai_budget" VALUES('flow:ask-agent-5a74c077bff25331','1970-01-01',0,NULL,NULL,0,661120,0);
INSERT INTO "ob_ai_budget" VALUES('flow:flow-aec2d290','1970-01-01',0,NULL,NULL,0,199120,0);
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
INSERT INTO "ob_ai_call" VALUES('ask-74ea073c53dadd19a807ca45.c9a365',1,'ask',0,'deepseek','deepseek-flash',0,0,'first','ask','v1',NULL,'current','3018afb1e9dbd1b6bb1501df1161f8fcb6727056768b5cee4002e7934679ac9a','1695d46efd1a6f11b880aaf7e14849153540ae20d89e5353ec0becc7a7f07781',1,'ok',NULL,NULL,200,'stop','deepseek-flash',NULL,'simulated-26c7f1c6e5e77dad',170,0,5,0,'1','0.02','4','off_peak','CNY',3912000,190000,166600,0,'2026-12-26','2026-12-25 23:14:02.709150','2026-12-25 23:15:17.709150','2026-12-25 23:14:02.731209',11,'ask-74ea073c53dadd19a807ca45','01a2af7b-990b-7abf-9ccd-8e6dbbc9a365',NULL,NULL,NULL,NULL,'{}');
INSERT INTO "ob_ai_call" VALUES('city-eeb63bb2a77ae3f9.2875f7',1,'city',0,'glm','glm-5.3-flash',0,0,'first','ask','v1',NULL,'current','3018afb1e9dbd1b6bb1501df1161f8fcb6727056768b5cee4002e7934679ac9a','850134575e305924308b5913057d98ace0e2cc10253a93408e8209091c688098',0,'not_filed',NULL,'glm-5.3-flash is not in providers.glm.filed_models (算法备案)',NULL,NULL,NULL,NULL,NULL,0,0,0,0,NULL,NULL,NULL,NULL,'CNY',0,0,0,0,'2026-12-26','2026-12-25 23:14:02.862946',NULL,'2026-12-25 23:14:02.862946',NULL,'city-eeb63bb2a77ae3f9','01a2af7b-99de-749c-ba91-9fa2992875f7',NULL,NULL,NULL,NULL,'{}');
INSERT INTO "ob_ai_call" VALUES('city-eeb63bb2a77ae3f9.2875f7',2,'city',0,'deepseek','deepseek-flash',1,0,'failover','ask','v1',NULL,'current','3018afb1e9dbd1b6bb1501df1161f8fcb6727056768b5cee4002e7934679ac9a','850134575e305924308b5913057d98ace0e2cc10253a93408e8209091c688098',1,'provider_error','server_error','the provider failed (HTTP 503: Server overloaded)',503,NULL,NULL,NULL,NULL,0,0,0,0,NULL,NULL,NULL,NULL,'CNY',4124000,0,0,0,'2026-12-26','2026-12-25 23:14:02.908233','2026-12-25 23:15:17.908233','2026-12-25 23:14:02.915210',3,'city-eeb63bb2a77ae3f9','01a2af7b-99de-749c-ba91-9fa2992875f7',NULL,NULL,NULL,NULL,'{}');
INSERT INTO "ob_ai_call" VALUES('city-eeb63bb2a77ae3f9.2875f7',3,'city',0,'deepseek','deepseek-flash',1,0,'retry','ask','v1',NULL,'current','3018afb1e9dbd1b6bb1501df1161f8fcb6727056768b5cee4002e7934679ac9a','850134575e305924308b5913057d98ace0e2cc10253a93408e8209091c688098',1,'invalid_output','invalid_output','the answer was invalid: it is not valid JSON (Expecting value: line 1 column 1 (char 0))',200,'stop','deepseek-flash',NULL,'simulated-32f7da05c1cd9df9',223,128,1,0,'1','0.02','4','off_peak','CNY',4124000,101560,93100,0,'2026-12-26','2026-12-25 23:14:03.916035','2026-12-25 23:15:18.916035','2026-12-25 23:14:03.922553',4,'city-eeb63bb2a77ae3f9','01a2af7b-99de-749c-ba91-9fa2992875f7',NULL,NULL,NULL,NULL,'{}');
INSERT INTO "ob_ai_call" VALUES('city-eeb63bb2a77ae3f9.2875f7',4,'city',0,'deepseek','deepseek-flash',1,1,'re-ask','ask','v1',NULL,'current','3018afb1e9dbd1b6bb1501df1161f8fcb6727056768b5cee4002e7934679ac9a','850134575e305924308b5913057d98ace0e2cc10253a93408e8209091c688098',1,'invalid_output','invalid_output','the answer was invalid: it is not valid JSON (Expecting value: line 1 column 1 (char 0))',200,'stop','deepseek-flash',NULL,'simulated-92403edafc1789c0',261,192,2,0,'1','0.02','4','off_peak','CNY',4274000,80840,67620,0,'2026-12-26','2026-12-25 23:14:03.959343','2026-12-25 23:15:18.959343','2026-12-25 23:14:03.966283',4,'city-eeb63bb2a77ae3f9','01a2af7b-99de-749c-ba91-9fa2992875f7',NULL,NULL,NULL,NULL,'{}');
INSERT INTO "ob_ai_call" VALUES('city-eeb63bb2a77ae3f9.2875f7',5,'city',0,'other','flat',2,0,'failover','ask','v1',NULL,'current','3018afb1e9dbd1b6bb1501df1161f8fcb6727056768b5cee4002e7934679ac9a','850134575e305924308b5913057d98ace0e2cc10253a93408e8209091c688098',1,'ok',NULL,NULL,200,'stop','flat',NULL,'simulated-c3293aedb4b84483',223,0,6,0,'2','0.04','8','flat','CNY',8248000,494000,437080,0,'2026-12-26','2026-12-25 23:14:04.017402','2026-12-25 23:15:19.017402','2026-12-25 23:14:04.028315',7,'city-eeb63bb2a77ae3f9','01a2af7b-99de-749c-ba91-9fa2992875f7',NULL,NULL,NULL,NULL,'{}');
INSERT INTO "ob_ai_call" VALUES('ask-c42055706ab64ad9.1760be',1,'ask',0,'deepseek','deepseek-flash',0,0,'first','ask','v1',NULL,'current','3018afb1e9dbd1b6bb1501df1161f8fcb6727056768b5cee4002e7934679ac9a','1695d46efd1a6f11b880aaf7e14849153540ae20d89e5353ec0becc7a7f07781',1,'provider_error','bad_request','the provider rejected the request (HTTP 400: Invalid request)',400,NULL,NULL,NULL,NULL,0,0,0,0,NULL,NULL,NULL,NULL,'CNY',3917000,0,0,0,'2026-12-26','2026-12-25 23:14:04.129872','2026-12-25 23:15:19.129872','2026-12-25 23:14:04.140299',4,'ask-c42055706ab64ad9','01a2af7b-9eb4-7ae7-b471-e558551760be',NULL,NULL,NULL,NULL,'{}');
INSERT INTO "ob_ai_call" VALUES('ask-e55fa042fd2ee1a1.12750e',1,'ask',0,'deepseek','deepseek-flash',0,0,'first','ask','v1',NULL,'current','3018afb1e9dbd1b6bb1501df1161f8fcb6727056768b5cee4002e7934679ac9a','1695d46efd1a6f11b880aaf7e14849153540ae20d89e5353ec0becc7a7f07781',1,'cancelled',NULL,'the call ended with CallCancelled while the request was out',NULL,NULL,NULL,NULL,NULL,0,0,0,0,NULL,NULL,NULL,NULL,'CNY',3911000,3911000,0,1,'2026-12-26','2026-12-25 23:14:04.320423','2026-12-25 23:15:19.320423',NULL,NULL,'ask-e55fa042fd2ee1a1','01a2af7b-9f61-764a-9e19-6b49b712750e',NULL,'tight',NULL,NULL,'{}');
INSERT INTO "ob_ai_call" VALUES('ask-5b3c3d2cbb37485c.75edc4',1,'ask',0,'deepseek','deepseek-flash',0,0,'first','ask','v1',NULL,'current','3018afb1e9dbd1b6bb1501df1161f8fcb6727056768b5cee4002e7934679ac9a','1695d46efd1a6f11b880aaf7e14849153540ae20d89e5353ec0becc7a7f07781',1,'ok',NULL,NULL,200,'tool_calls','deepseek-flash',NULL,'simulated-f83f4e79a26d8fd0',288,0,29,0,'1','0.02','4','off_peak','CNY',4851000,404000,282240,0,'2026-12-26','2026-12-25 23:14:05.631022','2026-12-25 23:15:20.631022','2026-12-25 23:14:05.645056',9,'ask-5b3c3d2cbb37485c','01a2af7b-a453-7e4a-b4ab-09cbde75edc4','ask-agent-5a74c077bff25331','ask-agent-5a74c077bff25331',NULL,NULL,'{}');
INSERT INTO "ob_ai_call" VALUES('ask-3109fbb1c71c4316.d122e4',1,'ask',0,'deepseek','deepseek-flash',0,0,'first','ask','v1',NULL,'current','3018afb1e9dbd1b6bb1501df1161f8fcb6727056768b5cee4002e7934679ac9a','1695d46efd1a6f11b880aaf7e14849153540ae20d89e5353ec0becc7a7f07781',1,'ok',NULL,NULL,200,'stop','deepseek-flash',NULL,'simulated-a30102c2edd3b1e2',392,256,29,0,'1','0.02','4','off_peak','CNY',5418000,257120,133280,0,'2026-12-26','2026-12-25 23:14:05.991595','2026-12-25 23:15:20.991595','2026-12-25 23:14:06.002694',5,'ask-3109fbb1c71c4316','01a2af7b-a59c-7bb4-8935-993633d122e4','ask-agent-5a74c077bff25331','ask-agent-5a74c077bff25331',NULL,NULL,'{}');
INSERT INTO "ob_ai_call" VALUES('ask-33b62076d1ec41d2.7f5957',1,'ask',0,'deepseek','deepseek-flash',0,0,'first','ask','v1',NULL,'current','3018afb1e9dbd1b6bb1501df1161f8fcb6727056768b5cee4002e7934679ac9a','1695d46efd1a6f11b880aaf7e14849153540ae20d89e5353ec0becc7a7f07781',1,'ok',NULL,NULL,200,'stop','deepseek-flash',NULL,'simulated-f5bc4a5eb1c82b4e',169,128,14,0,'1','0.02','4','off_peak','CNY',3909000,99560,40180,0,'2026-12-26','2026-12-25 23:14:06.292436','2026-12-25 23:15:21.292436','2026-12-25 23:14:06.304692',7,'ask-33b62076d1ec41d2','01a2af7b-a6da-7e98-a01c-6922227f5957','flow-aec2d290','flow-aec2d290',NULL,NULL,'{}');
INSERT INTO "ob_ai_call" VALUES('ask-e3febf6834334bd5.9593c1',1,'ask',0,'deepseek','deepseek-flash',0,0,'first','ask','v1',NULL,'current','3018afb1e9dbd1b6bb1501df1161f8fcb6727056768b5cee4002e7934679ac9a','1695d46efd1a6f11b880aaf7e14849153540ae20d89e5353ec0becc7a7f07781',1,'ok',NULL,NULL,200,'stop','deepseek-flash',NULL,'simulated-6fd741f80f41b5d9',169,128,14,0,'1','0.02','4','off_peak','CNY',3909000,99560,40180,0,'2026-12-26','2026-12-25 23:14:06.320055','2026-12-25 23:15:21.320055','2026-12-25 23:14:06.331246',7,'ask-e3febf6834334bd5','01a2af7b-a6f2-7179-a951-ded43c9593c1','flow-aec2d290','flow-aec2d290',NULL,NULL,'{}');
INSERT INTO "ob_ai_call" VALUES('ask-d123ba02506e4b09.691c3c',1,'ask',0,'deepseek','deepseek-flash',0,0,'first','ask','v1',NULL,'current','3018afb1e9dbd1b6bb1501df1161f8fcb6727056768b5cee4002e7934679ac9a','1695d46efd1a6f11b880aaf7e14849153540ae20d89e5353ec0becc7a7f07781',1,'ok',NULL,NULL,200,'stop','deepseek-flash',NULL,'simulated-d772b23ecc661823',170,128,15,0,'1','0.02','4','off_peak','CNY',3914000,104560,41160,0,'2026-12-26','2026-12-25 23:14:08.374961','2026-12-25 23:15:23.374961','2026-12-25 23:14:08.385777',4,'ask-d123ba02506e4b09','01a2af7b-af1c-7edd-bf21-52aca7691c3c','ask-batch-ac088234473cf1b9','ask-batch-ac088234473cf1b9',NULL,NULL,'{}');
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
INSERT INTO "ob_ai_exchange" VALUES('ask-74ea073c53dadd19a807ca45.c9a365',1,'an answer to keep','','[]',NULL,NULL,NULL);
INSERT INTO "ob_ai_exchange" VALUES('city-eeb63bb2a77ae3f9.2875f7',3,'no','','[]','That answer was rejected: it is not valid JSON (Expecting value: line 1 column 1 (char 0))
Reply again with only the corrected json.',NULL,NULL);
INSERT INTO "ob_ai_exchange" VALUES('city-eeb63bb2a77ae3f9.2875f7',4,'still no','','[]','That answer was rejected: it is not valid JSON (Expecting value: line 1 column 1 (char 0))
Reply again with only the corrected json.',NULL,NULL);
INSERT INTO "ob_ai_exchange" VALUES('city-eeb63bb2a77ae3f9.2875f7',5,'{"city": "[simulated]"}','','[]',NULL,0,23);
INSERT INTO "ob_ai_exchange" VALUES('ask-5b3c3d2cbb37485c.75edc4',1,'','','[{"id": "call_a2f8fb3ea963", "name": "add", "arguments": "{\"a\": 1}", "problem": null}, {"id": "call_b6d618d1d9f4", "name": "explode", "arguments": "{}", "problem": null}, {"id": "call_75d3101fc571", "name": "absent", "arguments": "{}", "problem": "There is no tool ''absent''. The tools are: add, explode."}]',NULL,NULL,NULL);
INSERT INTO "ob_ai_exchange" VALUES('ask-3109fbb1c71c4316.d122e4',1,'[simulated] A model would answer here. It was asked: Error: There is no tool ''absent''. The tools are: add, explode.','','[]',NULL,NULL,NULL);
INSERT INTO "ob_ai_exchange" VALUES('ask-33b62076d1ec41d2.7f5957',1,'[simulated] A model would answer here. It was asked: x','','[]',NULL,NULL,NULL);
INSERT INTO "ob_ai_exchange" VALUES('ask-e3febf6834334bd5.9593c1',1,'[simulated] A model would answer here. It was asked: x','','[]',NULL,NULL,NULL);
INSERT INTO "ob_ai_exchange" VALUES('ask-d123ba02506e4b09.691c3c',1,'[simulated] A model would answer here. It was asked: a line','','[]',NULL,NULL,NULL);
CREATE TABLE ob_ai_key (
	key_hash TEXT NOT NULL, 
	fingerprint TEXT NOT NULL, 
	call_id TEXT NOT NULL, 
	expires_at DATETIME NOT NULL, 
	PRIMARY KEY (key_hash)
);
INSERT INTO "ob_ai_key" VALUES('1dadb5b8f2ec0716e8604ed9065b316a3900a708eb7ad0ca927f8adad898fdf2','80fd897618ff9b10b876d483c10427cf5989a2dadfaeae9d5cee1756a733080d','ask-74ea073c53dadd19a807ca45.c9a365','2027-01-24 23:14:02.673392');
INSERT INTO "ob_ai_key" VALUES('67ff9b34a856a1042663ebaead52a5efb57a7b5a9faa7738b39601ee1db796d3','f3e0a5d44d0d843f9f856713ee07abf3a047defe22bc89997009285ef94c4c81','ask-d123ba02506e4b09.691c3c','2027-01-24 23:14:08.354607');
CREATE TABLE ob_ai_ledger (
	ledger_id TEXT NOT NULL, 
	currency TEXT NOT NULL, 
	PRIMARY KEY (ledger_id)
);
INSERT INTO "ob_ai_ledger" VALUES('6b39a6eddbc5','CNY');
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
INSERT INTO "ob_ai_request" VALUES('ask-74ea073c53dadd19a807ca45.c9a365','ask',0,'ask','v1',NULL,'current','3018afb1e9dbd1b6bb1501df1161f8fcb6727056768b5cee4002e7934679ac9a','1695d46efd1a6f11b880aaf7e14849153540ae20d89e5353ec0becc7a7f07781','ask-74ea073c53dadd19a807ca45','01a2af7b-990b-7abf-9ccd-8e6dbbc9a365',NULL,NULL,NULL,NULL,'{}','CNY','[{"role": "user", "content": "kept"}]',0,NULL,NULL,NULL,'2026-12-25 23:14:02.673392','2026-12-25 23:24:02.673392',1,NULL,NULL);
INSERT INTO "ob_ai_request" VALUES('city-eeb63bb2a77ae3f9.2875f7','city',0,'ask','v1',NULL,'current','3018afb1e9dbd1b6bb1501df1161f8fcb6727056768b5cee4002e7934679ac9a','850134575e305924308b5913057d98ace0e2cc10253a93408e8209091c688098','city-eeb63bb2a77ae3f9','01a2af7b-99de-749c-ba91-9fa2992875f7',NULL,NULL,NULL,NULL,'{}','CNY','[{"role": "user", "content": "a retry, a re-ask and a failover"}]',0,NULL,'{"additionalProperties":false,"properties":{"city":{"type":"string"}},"required":["city"],"type":"object"}',NULL,'2026-12-25 23:14:02.862946','2026-12-25 23:24:02.862946',5,NULL,NULL);
INSERT INTO "ob_ai_request" VALUES('ask-c42055706ab64ad9.1760be','ask',0,'ask','v1',NULL,'current','3018afb1e9dbd1b6bb1501df1161f8fcb6727056768b5cee4002e7934679ac9a','1695d46efd1a6f11b880aaf7e14849153540ae20d89e5353ec0becc7a7f07781','ask-c42055706ab64ad9','01a2af7b-9eb4-7ae7-b471-e558551760be',NULL,NULL,NULL,NULL,'{}','CNY','[{"role": "user", "content": "a failure"}]',0,NULL,NULL,NULL,'2026-12-25 23:14:04.109382','2026-12-25 23:24:04.109382',NULL,'RoutesExhausted',NULL);
INSERT INTO "ob_ai_request" VALUES('ask-e55fa042fd2ee1a1.12750e','ask',0,'ask','v1',NULL,'current','3018afb1e9dbd1b6bb1501df1161f8fcb6727056768b5cee4002e7934679ac9a','1695d46efd1a6f11b880aaf7e14849153540ae20d89e5353ec0becc7a7f07781','ask-e55fa042fd2ee1a1','01a2af7b-9f61-764a-9e19-6b49b712750e',NULL,'tight',NULL,NULL,'{}','CNY','[{"role": "user", "content": "out"}]',0,NULL,NULL,NULL,'2026-12-25 23:14:04.286632','2026-12-25 23:24:04.286632',NULL,'CallCancelled',NULL);
INSERT INTO "ob_ai_request" VALUES('ask-31b9669c7f589224.20f1a0','ask',0,'ask','v1',NULL,'current','3018afb1e9dbd1b6bb1501df1161f8fcb6727056768b5cee4002e7934679ac9a','1695d46efd1a6f11b880aaf7e14849153540ae20d89e5353ec0becc7a7f07781','ask-31b9669c7f589224','01a2af7b-9fad-7c21-b5ba-6965b720f1a0',NULL,'tight',NULL,NULL,'{}','CNY','[{"role": "user", "content": "waits"}]',0,NULL,NULL,NULL,'2026-12-25 23:14:04.355449','2026-12-25 23:14:05.355449',NULL,'DeadlineExceeded',NULL);
INSERT INTO "ob_ai_request" VALUES('ask-5b3c3d2cbb37485c.75edc4','ask',0,'ask','v1',NULL,'current','3018afb1e9dbd1b6bb1501df1161f8fcb6727056768b5cee4002e7934679ac9a','1695d46efd1a6f11b880aaf7e14849153540ae20d89e5353ec0becc7a7f07781','ask-5b3c3d2cbb37485c','01a2af7b-a453-7e4a-b4ab-09cbde75edc4','ask-agent-5a74c077bff25331','ask-agent-5a74c077bff25331',NULL,NULL,'{}','CNY','[{"role": "user", "content": "x"}]',0,NULL,NULL,'[{"function":{"description":"Add two numbers.","name":"add","parameters":{"additionalProperties":false,"properties":{"a":{"title":"A","type":"integer"},"b":{"default":10,"title":"B","type":"integer"}},"required":["a"],"title":"add","type":"object"}},"type":"function"},{"function":{"description":"","name":"explode","parameters":{"additionalProperties":false,"properties":{},"title":"explode","type":"object"}},"type":"function"}]','2026-12-25 23:14:05.597173','2026-12-25 23:24:05.597173',1,NULL,NULL);
INSERT INTO "ob_ai_request" VALUES('ask-3109fbb1c71c4316.d122e4','ask',0,'ask','v1',NULL,'current','3018afb1e9dbd1b6bb1501df1161f8fcb6727056768b5cee4002e7934679ac9a','1695d46efd1a6f11b880aaf7e14849153540ae20d89e5353ec0becc7a7f07781','ask-3109fbb1c71c4316','01a2af7b-a59c-7bb4-8935-993633d122e4','ask-agent-5a74c077bff25331','ask-agent-5a74c077bff25331',NULL,NULL,'{}','CNY','[{"content": "11", "role": "tool", "tool_call_id": "call_a2f8fb3ea963"}, {"content": "Error: no such order", "role": "tool", "tool_call_id": "call_b6d618d1d9f4"}, {"content": "Error: There is no tool ''absent''. The tools are: add, explode.", "role": "tool", "tool_call_id": "call_75d3101fc571"}]',0,'ask-5b3c3d2cbb37485c.75edc4',NULL,'[{"function":{"description":"Add two numbers.","name":"add","parameters":{"additionalProperties":false,"properties":{"a":{"title":"A","type":"integer"},"b":{"default":10,"title":"B","type":"integer"}},"required":["a"],"title":"add","type":"object"}},"type":"function"},{"function":{"description":"","name":"explode","parameters":{"additionalProperties":false,"properties":{},"title":"explode","type":"object"}},"type":"function"}]','2026-12-25 23:14:05.973217','2026-12-25 23:24:05.973217',1,NULL,NULL);
INSERT INTO "ob_ai_request" VALUES('ask-33b62076d1ec41d2.7f5957','ask',0,'ask','v1',NULL,'current','3018afb1e9dbd1b6bb1501df1161f8fcb6727056768b5cee4002e7934679ac9a','1695d46efd1a6f11b880aaf7e14849153540ae20d89e5353ec0becc7a7f07781','ask-33b62076d1ec41d2','01a2af7b-a6da-7e98-a01c-6922227f5957','flow-aec2d290','flow-aec2d290',NULL,NULL,'{}','CNY','[{"role": "user", "content": "x"}]',0,NULL,NULL,NULL,'2026-12-25 23:14:06.259726','2026-12-25 23:24:06.259726',1,NULL,NULL);
INSERT INTO "ob_ai_request" VALUES('ask-e3febf6834334bd5.9593c1','ask',0,'ask','v1',NULL,'current','3018afb1e9dbd1b6bb1501df1161f8fcb6727056768b5cee4002e7934679ac9a','1695d46efd1a6f11b880aaf7e14849153540ae20d89e5353ec0becc7a7f07781','ask-e3febf6834334bd5','01a2af7b-a6f2-7179-a951-ded43c9593c1','flow-aec2d290','flow-aec2d290',NULL,NULL,'{}','CNY','[{"role": "user", "content": "x"}]',0,NULL,NULL,NULL,'2026-12-25 23:14:06.286079','2026-12-25 23:24:06.286079',1,NULL,NULL);
INSERT INTO "ob_ai_request" VALUES('ask-d123ba02506e4b09.691c3c','ask',0,'ask','v1',NULL,'current','3018afb1e9dbd1b6bb1501df1161f8fcb6727056768b5cee4002e7934679ac9a','1695d46efd1a6f11b880aaf7e14849153540ae20d89e5353ec0becc7a7f07781','ask-d123ba02506e4b09','01a2af7b-af1c-7edd-bf21-52aca7691c3c','ask-batch-ac088234473cf1b9','ask-batch-ac088234473cf1b9',NULL,NULL,'{}','CNY','[{"role": "user", "content": "a line"}]',0,NULL,NULL,NULL,'2026-12-25 23:14:08.354607','2026-12-25 23:24:08.354607',1,NULL,NULL);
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
