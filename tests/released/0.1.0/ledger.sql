BEGIN TRANSACTION;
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
INSERT INTO "ob_ai_budget" VALUES('flow:ask-agent-68e67b579f1ee619','1970-01-01',NULL,NULL,0,661120,0);
INSERT INTO "ob_ai_budget" VALUES('flow:flow-8286144a','1970-01-01',NULL,NULL,0,199120,0);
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
INSERT INTO "ob_ai_call" VALUES('ask-74ea073c53dadd19a807ca45.004779',1,'ask',0,'deepseek','deepseek-flash',0,0,'first','ask','v1',NULL,'current','3018afb1e9dbd1b6bb1501df1161f8fcb6727056768b5cee4002e7934679ac9a','1695d46efd1a6f11b880aaf7e14849153540ae20d89e5353ec0becc7a7f07781',1,'ok',NULL,NULL,200,'stop','deepseek-flash',NULL,'simulated-7ff112243310',170,0,5,0,'1','0.02','4','off_peak','CNY',3912000,190000,166600,0,'2026-12-26','2026-12-25 21:28:51.203144','2026-12-25 21:30:06.203144','2026-12-25 21:28:51.222625',10,'ask-74ea073c53dadd19a807ca45','01a2af1b-4a9c-70ac-8918-020122004779',NULL,NULL,NULL,NULL,'{}');
INSERT INTO "ob_ai_call" VALUES('city-6b8dcf508921ce4d.178f20',1,'city',0,'glm','glm-5.3-flash',0,0,'first','ask','v1',NULL,'current','3018afb1e9dbd1b6bb1501df1161f8fcb6727056768b5cee4002e7934679ac9a','850134575e305924308b5913057d98ace0e2cc10253a93408e8209091c688098',0,'not_filed',NULL,'glm-5.3-flash is not in providers.glm.filed_models (算法备案)',NULL,NULL,NULL,NULL,NULL,0,0,0,0,NULL,NULL,NULL,NULL,'CNY',0,0,0,0,'2026-12-26','2026-12-25 21:28:51.339589',NULL,'2026-12-25 21:28:51.339589',NULL,'city-6b8dcf508921ce4d','01a2af1b-4b70-7d95-9673-40353f178f20',NULL,NULL,NULL,NULL,'{}');
INSERT INTO "ob_ai_call" VALUES('city-6b8dcf508921ce4d.178f20',2,'city',0,'deepseek','deepseek-flash',1,0,'failover','ask','v1',NULL,'current','3018afb1e9dbd1b6bb1501df1161f8fcb6727056768b5cee4002e7934679ac9a','850134575e305924308b5913057d98ace0e2cc10253a93408e8209091c688098',1,'provider_error','server_error','the provider failed (HTTP 503: Server overloaded)',503,NULL,NULL,NULL,NULL,0,0,0,0,NULL,NULL,NULL,NULL,'CNY',4124000,0,0,0,'2026-12-26','2026-12-25 21:28:51.364065','2026-12-25 21:30:06.364065','2026-12-25 21:28:51.372143',4,'city-6b8dcf508921ce4d','01a2af1b-4b70-7d95-9673-40353f178f20',NULL,NULL,NULL,NULL,'{}');
INSERT INTO "ob_ai_call" VALUES('city-6b8dcf508921ce4d.178f20',3,'city',0,'deepseek','deepseek-flash',1,0,'retry','ask','v1',NULL,'current','3018afb1e9dbd1b6bb1501df1161f8fcb6727056768b5cee4002e7934679ac9a','850134575e305924308b5913057d98ace0e2cc10253a93408e8209091c688098',1,'invalid_output','invalid_output','the answer was invalid: it is not valid JSON (Expecting value: line 1 column 1 (char 0))',200,'stop','deepseek-flash',NULL,'simulated-7ff1122bff10',223,128,1,0,'1','0.02','4','off_peak','CNY',4124000,101560,93100,0,'2026-12-26','2026-12-25 21:28:52.370670','2026-12-25 21:30:07.370670','2026-12-25 21:28:52.378548',4,'city-6b8dcf508921ce4d','01a2af1b-4b70-7d95-9673-40353f178f20',NULL,NULL,NULL,NULL,'{}');
INSERT INTO "ob_ai_call" VALUES('city-6b8dcf508921ce4d.178f20',4,'city',0,'deepseek','deepseek-flash',1,1,'re-ask','ask','v1',NULL,'current','3018afb1e9dbd1b6bb1501df1161f8fcb6727056768b5cee4002e7934679ac9a','850134575e305924308b5913057d98ace0e2cc10253a93408e8209091c688098',1,'invalid_output','invalid_output','the answer was invalid: it is not valid JSON (Expecting value: line 1 column 1 (char 0))',200,'stop','deepseek-flash',NULL,'simulated-7ff1122cb3d0',261,192,2,0,'1','0.02','4','off_peak','CNY',4274000,80840,67620,0,'2026-12-26','2026-12-25 21:28:52.409960','2026-12-25 21:30:07.409960','2026-12-25 21:28:52.416819',3,'city-6b8dcf508921ce4d','01a2af1b-4b70-7d95-9673-40353f178f20',NULL,NULL,NULL,NULL,'{}');
INSERT INTO "ob_ai_call" VALUES('city-6b8dcf508921ce4d.178f20',5,'city',0,'other','flat',2,0,'failover','ask','v1',NULL,'current','3018afb1e9dbd1b6bb1501df1161f8fcb6727056768b5cee4002e7934679ac9a','850134575e305924308b5913057d98ace0e2cc10253a93408e8209091c688098',1,'ok',NULL,NULL,200,'stop','flat',NULL,'simulated-7ff1122cae90',223,0,6,0,'2','0.04','8','flat','CNY',8248000,494000,437080,0,'2026-12-26','2026-12-25 21:28:52.448883','2026-12-25 21:30:07.448883','2026-12-25 21:28:52.457280',5,'city-6b8dcf508921ce4d','01a2af1b-4b70-7d95-9673-40353f178f20',NULL,NULL,NULL,NULL,'{}');
INSERT INTO "ob_ai_call" VALUES('ask-c5403c943d1a10fc.558a39',1,'ask',0,'deepseek','deepseek-flash',0,0,'first','ask','v1',NULL,'current','3018afb1e9dbd1b6bb1501df1161f8fcb6727056768b5cee4002e7934679ac9a','1695d46efd1a6f11b880aaf7e14849153540ae20d89e5353ec0becc7a7f07781',1,'provider_error','bad_request','the provider rejected the request (HTTP 400: Invalid request)',400,NULL,NULL,NULL,NULL,0,0,0,0,NULL,NULL,NULL,NULL,'CNY',3917000,0,0,0,'2026-12-26','2026-12-25 21:28:52.534617','2026-12-25 21:30:07.534617','2026-12-25 21:28:52.541984',3,'ask-c5403c943d1a10fc','01a2af1b-500d-7cea-bebf-8f0a8c558a39',NULL,NULL,NULL,NULL,'{}');
INSERT INTO "ob_ai_call" VALUES('ask-f6d01da045e7a91f.2af19b',1,'ask',0,'deepseek','deepseek-flash',0,0,'first','ask','v1',NULL,'current','3018afb1e9dbd1b6bb1501df1161f8fcb6727056768b5cee4002e7934679ac9a','1695d46efd1a6f11b880aaf7e14849153540ae20d89e5353ec0becc7a7f07781',1,'cancelled',NULL,'the call ended with CallCancelled while the request was out',NULL,NULL,NULL,NULL,NULL,0,0,0,0,NULL,NULL,NULL,NULL,'CNY',3911000,3911000,0,1,'2026-12-26','2026-12-25 21:28:52.665313','2026-12-25 21:30:07.665313',NULL,NULL,'ask-f6d01da045e7a91f','01a2af1b-5091-710c-96e1-74a5d62af19b',NULL,'tight',NULL,NULL,'{}');
INSERT INTO "ob_ai_call" VALUES('ask-1781f028c74a4b61.b0fa50',1,'ask',0,'deepseek','deepseek-flash',0,0,'first','ask','v1',NULL,'current','3018afb1e9dbd1b6bb1501df1161f8fcb6727056768b5cee4002e7934679ac9a','1695d46efd1a6f11b880aaf7e14849153540ae20d89e5353ec0becc7a7f07781',1,'ok',NULL,NULL,200,'tool_calls','deepseek-flash',NULL,'simulated-7ff110362410',288,0,29,0,'1','0.02','4','off_peak','CNY',4851000,404000,282240,0,'2026-12-26','2026-12-25 21:28:53.873143','2026-12-25 21:30:08.873143','2026-12-25 21:28:53.889274',8,'ask-1781f028c74a4b61','01a2af1b-5532-71cd-b32b-a7d619b0fa50','ask-agent-68e67b579f1ee619','ask-agent-68e67b579f1ee619',NULL,NULL,'{}');
INSERT INTO "ob_ai_call" VALUES('ask-cda9f69205574075.c1c84d',1,'ask',0,'deepseek','deepseek-flash',0,0,'first','ask','v1',NULL,'current','3018afb1e9dbd1b6bb1501df1161f8fcb6727056768b5cee4002e7934679ac9a','1695d46efd1a6f11b880aaf7e14849153540ae20d89e5353ec0becc7a7f07781',1,'ok',NULL,NULL,200,'stop','deepseek-flash',NULL,'simulated-7ff1103bd6d0',392,256,29,0,'1','0.02','4','off_peak','CNY',5418000,257120,133280,0,'2026-12-26','2026-12-25 21:28:54.079928','2026-12-25 21:30:09.079928','2026-12-25 21:28:54.089928',4,'ask-cda9f69205574075','01a2af1b-55f3-7e9e-b3cb-03074dc1c84d','ask-agent-68e67b579f1ee619','ask-agent-68e67b579f1ee619',NULL,NULL,'{}');
INSERT INTO "ob_ai_call" VALUES('ask-f7c2059ad4554631.338da7',1,'ask',0,'deepseek','deepseek-flash',0,0,'first','ask','v1',NULL,'current','3018afb1e9dbd1b6bb1501df1161f8fcb6727056768b5cee4002e7934679ac9a','1695d46efd1a6f11b880aaf7e14849153540ae20d89e5353ec0becc7a7f07781',1,'ok',NULL,NULL,200,'stop','deepseek-flash',NULL,'simulated-7ff1103d4450',169,128,14,0,'1','0.02','4','off_peak','CNY',3909000,99560,40180,0,'2026-12-26','2026-12-25 21:28:54.269442','2026-12-25 21:30:09.269442','2026-12-25 21:28:54.283845',6,'ask-f7c2059ad4554631','01a2af1b-56b2-73a8-a29b-f1e314338da7','flow-8286144a','flow-8286144a',NULL,NULL,'{}');
INSERT INTO "ob_ai_call" VALUES('ask-22c6e85ce5984278.6ad908',1,'ask',0,'deepseek','deepseek-flash',0,0,'first','ask','v1',NULL,'current','3018afb1e9dbd1b6bb1501df1161f8fcb6727056768b5cee4002e7934679ac9a','1695d46efd1a6f11b880aaf7e14849153540ae20d89e5353ec0becc7a7f07781',1,'ok',NULL,NULL,200,'stop','deepseek-flash',NULL,'simulated-7ff1103d7810',169,128,14,0,'1','0.02','4','off_peak','CNY',3909000,99560,40180,0,'2026-12-26','2026-12-25 21:28:54.290347','2026-12-25 21:30:09.290347','2026-12-25 21:28:54.300190',3,'ask-22c6e85ce5984278','01a2af1b-56c0-78d1-b1f3-9328ae6ad908','flow-8286144a','flow-8286144a',NULL,NULL,'{}');
INSERT INTO "ob_ai_call" VALUES('ask-09f1e4d7330149c2.df8546',1,'ask',0,'deepseek','deepseek-flash',0,0,'first','ask','v1',NULL,'current','3018afb1e9dbd1b6bb1501df1161f8fcb6727056768b5cee4002e7934679ac9a','1695d46efd1a6f11b880aaf7e14849153540ae20d89e5353ec0becc7a7f07781',1,'ok',NULL,NULL,200,'stop','deepseek-flash',NULL,'simulated-7ff0e2f02ad0',170,128,15,0,'1','0.02','4','off_peak','CNY',3914000,104560,41160,0,'2026-12-26','2026-12-25 21:28:55.718723','2026-12-25 21:30:10.718723','2026-12-25 21:28:55.726777',3,'ask-09f1e4d7330149c2','01a2af1b-5c75-7eb2-a1f8-bbd931df8546','ask-batch-ac088234473cf1b9','ask-batch-ac088234473cf1b9',NULL,NULL,'{}');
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
INSERT INTO "ob_ai_exchange" VALUES('ask-74ea073c53dadd19a807ca45.004779',1,'an answer to keep','','[]',NULL,NULL,NULL);
INSERT INTO "ob_ai_exchange" VALUES('city-6b8dcf508921ce4d.178f20',3,'no','','[]','That answer was rejected: it is not valid JSON (Expecting value: line 1 column 1 (char 0))
Reply again with only the corrected json.',NULL,NULL);
INSERT INTO "ob_ai_exchange" VALUES('city-6b8dcf508921ce4d.178f20',4,'still no','','[]','That answer was rejected: it is not valid JSON (Expecting value: line 1 column 1 (char 0))
Reply again with only the corrected json.',NULL,NULL);
INSERT INTO "ob_ai_exchange" VALUES('city-6b8dcf508921ce4d.178f20',5,'{"city": "[simulated]"}','','[]',NULL,0,23);
INSERT INTO "ob_ai_exchange" VALUES('ask-1781f028c74a4b61.b0fa50',1,'','','[{"id": "call_cec491269192", "name": "add", "arguments": "{\"a\": 1}", "problem": null}, {"id": "call_b29df602e864", "name": "explode", "arguments": "{}", "problem": null}, {"id": "call_bb16b9a3f757", "name": "absent", "arguments": "{}", "problem": "There is no tool ''absent''. The tools are: add, explode."}]',NULL,NULL,NULL);
INSERT INTO "ob_ai_exchange" VALUES('ask-cda9f69205574075.c1c84d',1,'[simulated] A model would answer here. It was asked: Error: There is no tool ''absent''. The tools are: add, explode.','','[]',NULL,NULL,NULL);
INSERT INTO "ob_ai_exchange" VALUES('ask-f7c2059ad4554631.338da7',1,'[simulated] A model would answer here. It was asked: x','','[]',NULL,NULL,NULL);
INSERT INTO "ob_ai_exchange" VALUES('ask-22c6e85ce5984278.6ad908',1,'[simulated] A model would answer here. It was asked: x','','[]',NULL,NULL,NULL);
INSERT INTO "ob_ai_exchange" VALUES('ask-09f1e4d7330149c2.df8546',1,'[simulated] A model would answer here. It was asked: a line','','[]',NULL,NULL,NULL);
CREATE TABLE ob_ai_key (
	key_hash TEXT NOT NULL, 
	fingerprint TEXT NOT NULL, 
	call_id TEXT NOT NULL, 
	expires_at DATETIME NOT NULL, 
	PRIMARY KEY (key_hash)
);
INSERT INTO "ob_ai_key" VALUES('1dadb5b8f2ec0716e8604ed9065b316a3900a708eb7ad0ca927f8adad898fdf2','80fd897618ff9b10b876d483c10427cf5989a2dadfaeae9d5cee1756a733080d','ask-74ea073c53dadd19a807ca45.004779','2027-01-24 21:28:51.160415');
INSERT INTO "ob_ai_key" VALUES('67ff9b34a856a1042663ebaead52a5efb57a7b5a9faa7738b39601ee1db796d3','cc64053ef7edae874095ab52f05ba0b324854252051e6e352c67cca5f12197de','ask-09f1e4d7330149c2.df8546','2027-01-24 21:28:55.695933');
CREATE TABLE ob_ai_ledger (
	ledger_id TEXT NOT NULL, 
	currency TEXT NOT NULL, 
	PRIMARY KEY (ledger_id)
);
INSERT INTO "ob_ai_ledger" VALUES('2add2d6e630d','CNY');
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
INSERT INTO "ob_ai_request" VALUES('ask-74ea073c53dadd19a807ca45.004779','ask',0,'ask','v1',NULL,'current','3018afb1e9dbd1b6bb1501df1161f8fcb6727056768b5cee4002e7934679ac9a','1695d46efd1a6f11b880aaf7e14849153540ae20d89e5353ec0becc7a7f07781','ask-74ea073c53dadd19a807ca45','01a2af1b-4a9c-70ac-8918-020122004779',NULL,NULL,NULL,NULL,'{}','CNY','[{"role": "user", "content": "kept"}]',0,NULL,NULL,NULL,'2026-12-25 21:28:51.160415','2026-12-25 21:38:51.160415',1,NULL);
INSERT INTO "ob_ai_request" VALUES('city-6b8dcf508921ce4d.178f20','city',0,'ask','v1',NULL,'current','3018afb1e9dbd1b6bb1501df1161f8fcb6727056768b5cee4002e7934679ac9a','850134575e305924308b5913057d98ace0e2cc10253a93408e8209091c688098','city-6b8dcf508921ce4d','01a2af1b-4b70-7d95-9673-40353f178f20',NULL,NULL,NULL,NULL,'{}','CNY','[{"role": "user", "content": "a retry, a re-ask and a failover"}]',0,NULL,'{"additionalProperties":false,"properties":{"city":{"type":"string"}},"required":["city"],"type":"object"}',NULL,'2026-12-25 21:28:51.332782','2026-12-25 21:38:51.332782',5,NULL);
INSERT INTO "ob_ai_request" VALUES('ask-c5403c943d1a10fc.558a39','ask',0,'ask','v1',NULL,'current','3018afb1e9dbd1b6bb1501df1161f8fcb6727056768b5cee4002e7934679ac9a','1695d46efd1a6f11b880aaf7e14849153540ae20d89e5353ec0becc7a7f07781','ask-c5403c943d1a10fc','01a2af1b-500d-7cea-bebf-8f0a8c558a39',NULL,NULL,NULL,NULL,'{}','CNY','[{"role": "user", "content": "a failure"}]',0,NULL,NULL,NULL,'2026-12-25 21:28:52.514329','2026-12-25 21:38:52.514329',NULL,'RoutesExhausted');
INSERT INTO "ob_ai_request" VALUES('ask-f6d01da045e7a91f.2af19b','ask',0,'ask','v1',NULL,'current','3018afb1e9dbd1b6bb1501df1161f8fcb6727056768b5cee4002e7934679ac9a','1695d46efd1a6f11b880aaf7e14849153540ae20d89e5353ec0becc7a7f07781','ask-f6d01da045e7a91f','01a2af1b-5091-710c-96e1-74a5d62af19b',NULL,'tight',NULL,NULL,'{}','CNY','[{"role": "user", "content": "out"}]',0,NULL,NULL,NULL,'2026-12-25 21:28:52.645272','2026-12-25 21:38:52.645272',NULL,'CallCancelled');
INSERT INTO "ob_ai_request" VALUES('ask-a7ff07678c187b24.8beafb','ask',0,'ask','v1',NULL,'current','3018afb1e9dbd1b6bb1501df1161f8fcb6727056768b5cee4002e7934679ac9a','1695d46efd1a6f11b880aaf7e14849153540ae20d89e5353ec0becc7a7f07781','ask-a7ff07678c187b24','01a2af1b-50cb-7411-bd87-b2e0a48beafb',NULL,'tight',NULL,NULL,'{}','CNY','[{"role": "user", "content": "waits"}]',0,NULL,NULL,NULL,'2026-12-25 21:28:52.704381','2026-12-25 21:28:53.704381',NULL,'DeadlineExceeded');
INSERT INTO "ob_ai_request" VALUES('ask-1781f028c74a4b61.b0fa50','ask',0,'ask','v1',NULL,'current','3018afb1e9dbd1b6bb1501df1161f8fcb6727056768b5cee4002e7934679ac9a','1695d46efd1a6f11b880aaf7e14849153540ae20d89e5353ec0becc7a7f07781','ask-1781f028c74a4b61','01a2af1b-5532-71cd-b32b-a7d619b0fa50','ask-agent-68e67b579f1ee619','ask-agent-68e67b579f1ee619',NULL,NULL,'{}','CNY','[{"role": "user", "content": "x"}]',0,NULL,NULL,'[{"function":{"description":"Add two numbers.","name":"add","parameters":{"additionalProperties":false,"properties":{"a":{"title":"A","type":"integer"},"b":{"default":10,"title":"B","type":"integer"}},"required":["a"],"title":"add","type":"object"}},"type":"function"},{"function":{"description":"","name":"explode","parameters":{"additionalProperties":false,"properties":{},"title":"explode","type":"object"}},"type":"function"}]','2026-12-25 21:28:53.847736','2026-12-25 21:38:53.847736',1,NULL);
INSERT INTO "ob_ai_request" VALUES('ask-cda9f69205574075.c1c84d','ask',0,'ask','v1',NULL,'current','3018afb1e9dbd1b6bb1501df1161f8fcb6727056768b5cee4002e7934679ac9a','1695d46efd1a6f11b880aaf7e14849153540ae20d89e5353ec0becc7a7f07781','ask-cda9f69205574075','01a2af1b-55f3-7e9e-b3cb-03074dc1c84d','ask-agent-68e67b579f1ee619','ask-agent-68e67b579f1ee619',NULL,NULL,'{}','CNY','[{"content": "11", "role": "tool", "tool_call_id": "call_cec491269192"}, {"content": "Error: no such order", "role": "tool", "tool_call_id": "call_b29df602e864"}, {"content": "Error: There is no tool ''absent''. The tools are: add, explode.", "role": "tool", "tool_call_id": "call_bb16b9a3f757"}]',0,'ask-1781f028c74a4b61.b0fa50',NULL,'[{"function":{"description":"Add two numbers.","name":"add","parameters":{"additionalProperties":false,"properties":{"a":{"title":"A","type":"integer"},"b":{"default":10,"title":"B","type":"integer"}},"required":["a"],"title":"add","type":"object"}},"type":"function"},{"function":{"description":"","name":"explode","parameters":{"additionalProperties":false,"properties":{},"title":"explode","type":"object"}},"type":"function"}]','2026-12-25 21:28:54.049237','2026-12-25 21:38:54.049237',1,NULL);
INSERT INTO "ob_ai_request" VALUES('ask-f7c2059ad4554631.338da7','ask',0,'ask','v1',NULL,'current','3018afb1e9dbd1b6bb1501df1161f8fcb6727056768b5cee4002e7934679ac9a','1695d46efd1a6f11b880aaf7e14849153540ae20d89e5353ec0becc7a7f07781','ask-f7c2059ad4554631','01a2af1b-56b2-73a8-a29b-f1e314338da7','flow-8286144a','flow-8286144a',NULL,NULL,'{}','CNY','[{"role": "user", "content": "x"}]',0,NULL,NULL,NULL,'2026-12-25 21:28:54.234285','2026-12-25 21:38:54.234285',1,NULL);
INSERT INTO "ob_ai_request" VALUES('ask-22c6e85ce5984278.6ad908','ask',0,'ask','v1',NULL,'current','3018afb1e9dbd1b6bb1501df1161f8fcb6727056768b5cee4002e7934679ac9a','1695d46efd1a6f11b880aaf7e14849153540ae20d89e5353ec0becc7a7f07781','ask-22c6e85ce5984278','01a2af1b-56c0-78d1-b1f3-9328ae6ad908','flow-8286144a','flow-8286144a',NULL,NULL,'{}','CNY','[{"role": "user", "content": "x"}]',0,NULL,NULL,NULL,'2026-12-25 21:28:54.256705','2026-12-25 21:38:54.256705',1,NULL);
INSERT INTO "ob_ai_request" VALUES('ask-09f1e4d7330149c2.df8546','ask',0,'ask','v1',NULL,'current','3018afb1e9dbd1b6bb1501df1161f8fcb6727056768b5cee4002e7934679ac9a','1695d46efd1a6f11b880aaf7e14849153540ae20d89e5353ec0becc7a7f07781','ask-09f1e4d7330149c2','01a2af1b-5c75-7eb2-a1f8-bbd931df8546','ask-batch-ac088234473cf1b9','ask-batch-ac088234473cf1b9',NULL,NULL,'{}','CNY','[{"role": "user", "content": "a line"}]',0,NULL,NULL,NULL,'2026-12-25 21:28:55.695933','2026-12-25 21:38:55.695933',1,NULL);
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
CREATE INDEX ix_ob_ai_request_workflow ON ob_ai_request (workflow_id);
COMMIT;
