SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE public.ob_ai_action (
    number integer NOT NULL,
    at timestamp with time zone NOT NULL,
    operator text NOT NULL,
    action text NOT NULL,
    reason text NOT NULL
);
CREATE SEQUENCE public.ob_ai_action_number_seq
    AS integer
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.ob_ai_action_number_seq OWNED BY public.ob_ai_action.number;
CREATE TABLE public.ob_ai_alert (
    alert_id text NOT NULL,
    body json NOT NULL,
    created_at timestamp with time zone NOT NULL,
    due_at timestamp with time zone
);
CREATE TABLE public.ob_ai_batch_line (
    batch_id text NOT NULL,
    number integer NOT NULL,
    request json NOT NULL,
    tenant text,
    user_id text,
    created_at timestamp with time zone NOT NULL,
    done boolean NOT NULL,
    call_id text,
    error text,
    message text
);
CREATE TABLE public.ob_ai_breaker (
    provider text NOT NULL,
    failures integer NOT NULL,
    open_until timestamp with time zone,
    reason text,
    probe text,
    probe_until timestamp with time zone
);
CREATE TABLE public.ob_ai_budget (
    scope text NOT NULL,
    day date NOT NULL,
    stripe integer NOT NULL,
    cap_nanos bigint,
    chosen_cap_nanos bigint,
    refusals integer NOT NULL,
    spent_nanos bigint NOT NULL,
    held_nanos bigint NOT NULL
);
CREATE TABLE public.ob_ai_call (
    call_id text NOT NULL,
    attempt integer NOT NULL,
    scene text NOT NULL,
    critical boolean NOT NULL,
    provider text NOT NULL,
    model text NOT NULL,
    route_index integer NOT NULL,
    reask integer NOT NULL,
    reason text NOT NULL,
    prompt_id text NOT NULL,
    prompt_version text NOT NULL,
    variant text,
    track text NOT NULL,
    prompt_hash text NOT NULL,
    prefix_hash text NOT NULL,
    sent boolean NOT NULL,
    outcome text NOT NULL,
    error_class text,
    error_message text,
    http_status integer,
    finish_reason text,
    served_model text,
    filing_number text,
    provider_request_id text,
    input_tokens integer NOT NULL,
    cached_input_tokens integer NOT NULL,
    output_tokens integer NOT NULL,
    reasoning_tokens integer NOT NULL,
    rate_input text,
    rate_cached_input text,
    rate_output text,
    rate_band text,
    currency text NOT NULL,
    hold_nanos bigint NOT NULL,
    cost_nanos bigint NOT NULL,
    miss_nanos bigint NOT NULL,
    cost_estimated boolean NOT NULL,
    budget_day date NOT NULL,
    started_at timestamp with time zone NOT NULL,
    expires_at timestamp with time zone,
    settled_at timestamp with time zone,
    latency_ms integer,
    workflow_id text NOT NULL,
    run_id text NOT NULL,
    parent_flow text,
    root_flow text,
    tenant text,
    user_id text,
    tags json NOT NULL
);
CREATE TABLE public.ob_ai_erasure (
    number integer NOT NULL,
    user_id text NOT NULL,
    tenant text,
    erased_at timestamp with time zone NOT NULL
);
CREATE SEQUENCE public.ob_ai_erasure_number_seq
    AS integer
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.ob_ai_erasure_number_seq OWNED BY public.ob_ai_erasure.number;
CREATE TABLE public.ob_ai_evaluation (
    scene text NOT NULL,
    prompt_hash text NOT NULL,
    evaluation_id text NOT NULL,
    prompt_version text NOT NULL,
    cases integer NOT NULL,
    passes integer NOT NULL,
    passed boolean NOT NULL,
    recorded_at timestamp with time zone NOT NULL
);
CREATE TABLE public.ob_ai_event (
    call_id text NOT NULL,
    "position" integer NOT NULL,
    attempt integer NOT NULL,
    kind text NOT NULL,
    text text NOT NULL,
    created_at timestamp with time zone NOT NULL
);
CREATE TABLE public.ob_ai_exchange (
    call_id text NOT NULL,
    attempt integer NOT NULL,
    answer text NOT NULL,
    reasoning text NOT NULL,
    tool_calls json NOT NULL,
    correction text,
    output_start integer,
    output_end integer
);
CREATE TABLE public.ob_ai_key (
    key_hash text NOT NULL,
    fingerprint text NOT NULL,
    call_id text NOT NULL,
    expires_at timestamp with time zone NOT NULL
);
CREATE TABLE public.ob_ai_ledger (
    ledger_id text NOT NULL,
    currency text NOT NULL
);
CREATE TABLE public.ob_ai_pause (
    scene text NOT NULL,
    reason text NOT NULL
);
CREATE TABLE public.ob_ai_prefix (
    prefix_hash text NOT NULL,
    content text NOT NULL
);
CREATE TABLE public.ob_ai_promotion (
    scene text NOT NULL,
    prompt_hash text NOT NULL,
    prompt_version text NOT NULL,
    grounds text NOT NULL,
    recorded_at timestamp with time zone NOT NULL
);
CREATE TABLE public.ob_ai_request (
    call_id text NOT NULL,
    scene text NOT NULL,
    critical boolean NOT NULL,
    prompt_id text NOT NULL,
    prompt_version text NOT NULL,
    variant text,
    track text NOT NULL,
    prompt_hash text NOT NULL,
    prefix_hash text NOT NULL,
    workflow_id text NOT NULL,
    run_id text NOT NULL,
    parent_flow text,
    root_flow text,
    tenant text,
    user_id text,
    tags json NOT NULL,
    currency text NOT NULL,
    messages json NOT NULL,
    examples integer NOT NULL,
    continues text,
    output_schema text,
    tools text,
    created_at timestamp with time zone NOT NULL,
    deadline_at timestamp with time zone NOT NULL,
    answer_attempt integer,
    error text,
    erased_at timestamp with time zone
);
CREATE TABLE public.ob_ai_schema_version (
    version_num character varying(32) NOT NULL
);
CREATE TABLE public.ob_ai_waiter (
    call_id text NOT NULL,
    provider text NOT NULL,
    model text NOT NULL,
    until timestamp with time zone NOT NULL
);
ALTER TABLE ONLY public.ob_ai_action ALTER COLUMN number SET DEFAULT nextval('public.ob_ai_action_number_seq'::regclass);
ALTER TABLE ONLY public.ob_ai_erasure ALTER COLUMN number SET DEFAULT nextval('public.ob_ai_erasure_number_seq'::regclass);
INSERT INTO public.ob_ai_breaker VALUES ('deepseek', 0, NULL, NULL, NULL, NULL);
INSERT INTO public.ob_ai_budget VALUES ('platform', '2026-12-27', 0, NULL, NULL, 0, 0, 0);
INSERT INTO public.ob_ai_budget VALUES ('platform', '2026-12-27', 1, NULL, NULL, 0, 0, 0);
INSERT INTO public.ob_ai_budget VALUES ('platform', '2026-12-27', 2, NULL, NULL, 0, 0, 0);
INSERT INTO public.ob_ai_budget VALUES ('platform', '2026-12-27', 4, NULL, NULL, 0, 0, 0);
INSERT INTO public.ob_ai_budget VALUES ('platform', '2026-12-27', 5, NULL, NULL, 0, 0, 0);
INSERT INTO public.ob_ai_budget VALUES ('platform', '2026-12-27', 7, NULL, NULL, 0, 0, 0);
INSERT INTO public.ob_ai_budget VALUES ('platform', '2026-12-27', 9, NULL, NULL, 0, 0, 0);
INSERT INTO public.ob_ai_budget VALUES ('platform', '2026-12-27', 10, NULL, NULL, 0, 0, 0);
INSERT INTO public.ob_ai_budget VALUES ('platform', '2026-12-27', 11, NULL, NULL, 0, 0, 0);
INSERT INTO public.ob_ai_budget VALUES ('platform', '2026-12-27', 14, NULL, NULL, 0, 0, 0);
INSERT INTO public.ob_ai_budget VALUES ('platform', '2026-12-27', 15, NULL, NULL, 0, 0, 0);
INSERT INTO public.ob_ai_budget VALUES ('platform', '2026-12-27', 16, NULL, NULL, 0, 0, 0);
INSERT INTO public.ob_ai_budget VALUES ('platform', '2026-12-27', 17, NULL, NULL, 0, 0, 0);
INSERT INTO public.ob_ai_budget VALUES ('platform', '2026-12-27', 18, NULL, NULL, 0, 0, 0);
INSERT INTO public.ob_ai_budget VALUES ('platform', '2026-12-27', 19, NULL, NULL, 0, 0, 0);
INSERT INTO public.ob_ai_budget VALUES ('platform', '2026-12-27', 20, NULL, NULL, 0, 0, 0);
INSERT INTO public.ob_ai_budget VALUES ('platform', '2026-12-27', 21, NULL, NULL, 0, 0, 0);
INSERT INTO public.ob_ai_budget VALUES ('platform', '2026-12-27', 22, NULL, NULL, 0, 0, 0);
INSERT INTO public.ob_ai_budget VALUES ('platform', '2026-12-27', 23, NULL, NULL, 0, 0, 0);
INSERT INTO public.ob_ai_budget VALUES ('platform', '2026-12-27', 25, NULL, NULL, 0, 0, 0);
INSERT INTO public.ob_ai_budget VALUES ('platform', '2026-12-27', 26, NULL, NULL, 0, 0, 0);
INSERT INTO public.ob_ai_budget VALUES ('platform', '2026-12-27', 27, NULL, NULL, 0, 0, 0);
INSERT INTO public.ob_ai_budget VALUES ('platform', '2026-12-27', 29, NULL, NULL, 0, 0, 0);
INSERT INTO public.ob_ai_budget VALUES ('platform', '2026-12-27', 30, NULL, NULL, 0, 0, 0);
INSERT INTO public.ob_ai_budget VALUES ('platform', '2026-12-27', 31, 200000000000, NULL, 0, 866400, 0);
INSERT INTO public.ob_ai_budget VALUES ('platform', '2026-12-27', 24, 200000000000, NULL, 0, 0, 0);
INSERT INTO public.ob_ai_budget VALUES ('flow:tight', '1970-01-01', 0, 5868000, 5868000, 0, 3911000, 0);
INSERT INTO public.ob_ai_budget VALUES ('platform', '2026-12-27', 3, 200000000000, NULL, 0, 3911000, 0);
INSERT INTO public.ob_ai_budget VALUES ('platform', '2026-12-27', 6, 200000000000, NULL, 0, 404000, 0);
INSERT INTO public.ob_ai_budget VALUES ('flow:ask-agent-957597bc4dd3a109', '1970-01-01', 0, NULL, NULL, 0, 661120, 0);
INSERT INTO public.ob_ai_budget VALUES ('platform', '2026-12-27', 8, 200000000000, NULL, 0, 257120, 0);
INSERT INTO public.ob_ai_budget VALUES ('platform', '2026-12-27', 12, 200000000000, NULL, 0, 99560, 0);
INSERT INTO public.ob_ai_budget VALUES ('flow:flow-d0eb3858', '1970-01-01', 0, NULL, NULL, 0, 199120, 0);
INSERT INTO public.ob_ai_budget VALUES ('platform', '2026-12-27', 13, 200000000000, NULL, 0, 99560, 0);
INSERT INTO public.ob_ai_budget VALUES ('flow:ask-batch-ac088234473cf1b9', '1970-01-01', 0, NULL, NULL, 0, 104560, 0);
INSERT INTO public.ob_ai_budget VALUES ('platform', '2026-12-27', 28, 200000000000, NULL, 0, 104560, 0);
INSERT INTO public.ob_ai_call VALUES ('ask-74ea073c53dadd19a807ca45.856294', 1, 'ask', false, 'deepseek', 'deepseek-flash', 0, 0, 'first', 'ask', 'v1', NULL, 'current', '3018afb1e9dbd1b6bb1501df1161f8fcb6727056768b5cee4002e7934679ac9a', '1695d46efd1a6f11b880aaf7e14849153540ae20d89e5353ec0becc7a7f07781', true, 'ok', NULL, NULL, 200, 'stop', 'deepseek-flash', NULL, 'simulated-debc1eefa1b7f2cb', 170, 0, 5, 0, '1', '0.02', '4', 'off_peak', 'CNY', 3912000, 190000, 166600, false, '2026-12-27', '2026-12-27 06:02:37.667504+00', '2026-12-27 06:03:52.667504+00', '2026-12-27 06:02:37.709038+00', 12, 'ask-74ea073c53dadd19a807ca45', '01a2b618-0630-7aab-bd42-b446ba856294', NULL, NULL, NULL, NULL, '{}');
INSERT INTO public.ob_ai_call VALUES ('city-1fffbfda87709589.f707f8', 1, 'city', false, 'glm', 'glm-5.3-flash', 0, 0, 'first', 'ask', 'v1', NULL, 'current', '3018afb1e9dbd1b6bb1501df1161f8fcb6727056768b5cee4002e7934679ac9a', '850134575e305924308b5913057d98ace0e2cc10253a93408e8209091c688098', false, 'not_filed', NULL, 'glm-5.3-flash is not in providers.glm.filed_models (算法备案)', NULL, NULL, NULL, NULL, NULL, 0, 0, 0, 0, NULL, NULL, NULL, NULL, 'CNY', 0, 0, 0, false, '2026-12-27', '2026-12-27 06:02:37.966715+00', NULL, '2026-12-27 06:02:37.966715+00', NULL, 'city-1fffbfda87709589', '01a2b618-07ed-7408-8d68-bece27f707f8', NULL, NULL, NULL, NULL, '{}');
INSERT INTO public.ob_ai_call VALUES ('city-1fffbfda87709589.f707f8', 2, 'city', false, 'deepseek', 'deepseek-flash', 1, 0, 'failover', 'ask', 'v1', NULL, 'current', '3018afb1e9dbd1b6bb1501df1161f8fcb6727056768b5cee4002e7934679ac9a', '850134575e305924308b5913057d98ace0e2cc10253a93408e8209091c688098', true, 'provider_error', 'server_error', 'the provider failed (HTTP 503: Server overloaded)', 503, NULL, NULL, NULL, NULL, 0, 0, 0, 0, NULL, NULL, NULL, NULL, 'CNY', 4124000, 0, 0, false, '2026-12-27', '2026-12-27 06:02:38.011798+00', '2026-12-27 06:03:53.011798+00', '2026-12-27 06:02:38.023782+00', 5, 'city-1fffbfda87709589', '01a2b618-07ed-7408-8d68-bece27f707f8', NULL, NULL, NULL, NULL, '{}');
INSERT INTO public.ob_ai_call VALUES ('city-1fffbfda87709589.f707f8', 3, 'city', false, 'deepseek', 'deepseek-flash', 1, 0, 'retry', 'ask', 'v1', NULL, 'current', '3018afb1e9dbd1b6bb1501df1161f8fcb6727056768b5cee4002e7934679ac9a', '850134575e305924308b5913057d98ace0e2cc10253a93408e8209091c688098', true, 'invalid_output', 'invalid_output', 'the answer was invalid: it is not valid JSON (Expecting value: line 1 column 1 (char 0))', 200, 'stop', 'deepseek-flash', NULL, 'simulated-fb0c1a7e121361cb', 223, 128, 1, 0, '1', '0.02', '4', 'off_peak', 'CNY', 4124000, 101560, 93100, false, '2026-12-27', '2026-12-27 06:02:39.038829+00', '2026-12-27 06:03:54.038829+00', '2026-12-27 06:02:39.068948+00', 13, 'city-1fffbfda87709589', '01a2b618-07ed-7408-8d68-bece27f707f8', NULL, NULL, NULL, NULL, '{}');
INSERT INTO public.ob_ai_call VALUES ('city-1fffbfda87709589.f707f8', 4, 'city', false, 'deepseek', 'deepseek-flash', 1, 1, 're-ask', 'ask', 'v1', NULL, 'current', '3018afb1e9dbd1b6bb1501df1161f8fcb6727056768b5cee4002e7934679ac9a', '850134575e305924308b5913057d98ace0e2cc10253a93408e8209091c688098', true, 'invalid_output', 'invalid_output', 'the answer was invalid: it is not valid JSON (Expecting value: line 1 column 1 (char 0))', 200, 'stop', 'deepseek-flash', NULL, 'simulated-44bfec6fc58079fd', 261, 192, 2, 0, '1', '0.02', '4', 'off_peak', 'CNY', 4274000, 80840, 67620, false, '2026-12-27', '2026-12-27 06:02:39.21085+00', '2026-12-27 06:03:54.21085+00', '2026-12-27 06:02:39.22938+00', 6, 'city-1fffbfda87709589', '01a2b618-07ed-7408-8d68-bece27f707f8', NULL, NULL, NULL, NULL, '{}');
INSERT INTO public.ob_ai_call VALUES ('city-1fffbfda87709589.f707f8', 5, 'city', false, 'other', 'flat', 2, 0, 'failover', 'ask', 'v1', NULL, 'current', '3018afb1e9dbd1b6bb1501df1161f8fcb6727056768b5cee4002e7934679ac9a', '850134575e305924308b5913057d98ace0e2cc10253a93408e8209091c688098', true, 'ok', NULL, NULL, 200, 'stop', 'flat', NULL, 'simulated-b4313c42e67e2ed2', 223, 0, 6, 0, '2', '0.04', '8', 'flat', 'CNY', 8248000, 494000, 437080, false, '2026-12-27', '2026-12-27 06:02:39.299209+00', '2026-12-27 06:03:54.299209+00', '2026-12-27 06:02:39.319996+00', 11, 'city-1fffbfda87709589', '01a2b618-07ed-7408-8d68-bece27f707f8', NULL, NULL, NULL, NULL, '{}');
INSERT INTO public.ob_ai_call VALUES ('ask-a797087391022060.c05edc', 1, 'ask', false, 'deepseek', 'deepseek-flash', 0, 0, 'first', 'ask', 'v1', NULL, 'current', '3018afb1e9dbd1b6bb1501df1161f8fcb6727056768b5cee4002e7934679ac9a', '1695d46efd1a6f11b880aaf7e14849153540ae20d89e5353ec0becc7a7f07781', true, 'provider_error', 'bad_request', 'the provider rejected the request (HTTP 400: Invalid request)', 400, NULL, NULL, NULL, NULL, 0, 0, 0, 0, NULL, NULL, NULL, NULL, 'CNY', 3917000, 0, 0, false, '2026-12-27', '2026-12-27 06:02:39.488502+00', '2026-12-27 06:03:54.488502+00', '2026-12-27 06:02:39.506613+00', 7, 'ask-a797087391022060', '01a2b618-0dc0-7a93-8b30-a3d69cc05edc', NULL, NULL, NULL, NULL, '{}');
INSERT INTO public.ob_ai_call VALUES ('ask-12cd6ede79ec2e04.a9f295', 1, 'ask', false, 'deepseek', 'deepseek-flash', 0, 0, 'first', 'ask', 'v1', NULL, 'current', '3018afb1e9dbd1b6bb1501df1161f8fcb6727056768b5cee4002e7934679ac9a', '1695d46efd1a6f11b880aaf7e14849153540ae20d89e5353ec0becc7a7f07781', true, 'cancelled', NULL, 'the call ended with CallCancelled while the request was out', NULL, NULL, NULL, NULL, NULL, 0, 0, 0, 0, NULL, NULL, NULL, NULL, 'CNY', 3911000, 3911000, 0, true, '2026-12-27', '2026-12-27 06:02:39.754146+00', '2026-12-27 06:03:54.754146+00', NULL, NULL, 'ask-12cd6ede79ec2e04', '01a2b618-0ebc-722e-a841-8353f1a9f295', NULL, 'tight', NULL, NULL, '{}');
INSERT INTO public.ob_ai_call VALUES ('ask-c299782479fb463a.667afd', 1, 'ask', false, 'deepseek', 'deepseek-flash', 0, 0, 'first', 'ask', 'v1', NULL, 'current', '3018afb1e9dbd1b6bb1501df1161f8fcb6727056768b5cee4002e7934679ac9a', '1695d46efd1a6f11b880aaf7e14849153540ae20d89e5353ec0becc7a7f07781', true, 'ok', NULL, NULL, 200, 'tool_calls', 'deepseek-flash', NULL, 'simulated-ae05b68f9891b805', 288, 0, 29, 0, '1', '0.02', '4', 'off_peak', 'CNY', 4851000, 404000, 282240, false, '2026-12-27', '2026-12-27 06:02:41.576635+00', '2026-12-27 06:03:56.576635+00', '2026-12-27 06:02:41.613456+00', 15, 'ask-c299782479fb463a', '01a2b618-14c3-78ce-9cef-1d3c26667afd', 'ask-agent-957597bc4dd3a109', 'ask-agent-957597bc4dd3a109', NULL, NULL, '{}');
INSERT INTO public.ob_ai_call VALUES ('ask-b743061ffa0e48a0.c6cb5d', 1, 'ask', false, 'deepseek', 'deepseek-flash', 0, 0, 'first', 'ask', 'v1', NULL, 'current', '3018afb1e9dbd1b6bb1501df1161f8fcb6727056768b5cee4002e7934679ac9a', '1695d46efd1a6f11b880aaf7e14849153540ae20d89e5353ec0becc7a7f07781', true, 'ok', NULL, NULL, 200, 'stop', 'deepseek-flash', NULL, 'simulated-6737c87f38a7a45d', 392, 256, 29, 0, '1', '0.02', '4', 'off_peak', 'CNY', 5418000, 257120, 133280, false, '2026-12-27', '2026-12-27 06:02:42.221024+00', '2026-12-27 06:03:57.221024+00', '2026-12-27 06:02:42.236488+00', 5, 'ask-b743061ffa0e48a0', '01a2b618-1809-71cb-81cd-cd300ac6cb5d', 'ask-agent-957597bc4dd3a109', 'ask-agent-957597bc4dd3a109', NULL, NULL, '{}');
INSERT INTO public.ob_ai_call VALUES ('ask-2814e17e73bf4feb.593411', 1, 'ask', false, 'deepseek', 'deepseek-flash', 0, 0, 'first', 'ask', 'v1', NULL, 'current', '3018afb1e9dbd1b6bb1501df1161f8fcb6727056768b5cee4002e7934679ac9a', '1695d46efd1a6f11b880aaf7e14849153540ae20d89e5353ec0becc7a7f07781', true, 'ok', NULL, NULL, 200, 'stop', 'deepseek-flash', NULL, 'simulated-f820933a71fd3245', 169, 128, 14, 0, '1', '0.02', '4', 'off_peak', 'CNY', 3909000, 99560, 40180, false, '2026-12-27', '2026-12-27 06:02:42.575925+00', '2026-12-27 06:03:57.575925+00', '2026-12-27 06:02:42.620128+00', 19, 'ask-2814e17e73bf4feb', '01a2b618-1965-7684-8870-79683f593411', 'flow-d0eb3858', 'flow-d0eb3858', NULL, NULL, '{}');
INSERT INTO public.ob_ai_call VALUES ('ask-b3a856057aac491e.a61675', 1, 'ask', false, 'deepseek', 'deepseek-flash', 0, 0, 'first', 'ask', 'v1', NULL, 'current', '3018afb1e9dbd1b6bb1501df1161f8fcb6727056768b5cee4002e7934679ac9a', '1695d46efd1a6f11b880aaf7e14849153540ae20d89e5353ec0becc7a7f07781', true, 'ok', NULL, NULL, 200, 'stop', 'deepseek-flash', NULL, 'simulated-8ec838149e1cae33', 169, 128, 14, 0, '1', '0.02', '4', 'off_peak', 'CNY', 3909000, 99560, 40180, false, '2026-12-27', '2026-12-27 06:02:42.614861+00', '2026-12-27 06:03:57.614861+00', '2026-12-27 06:02:42.669848+00', 20, 'ask-b3a856057aac491e', '01a2b618-1985-7e38-bc8f-bc425ba61675', 'flow-d0eb3858', 'flow-d0eb3858', NULL, NULL, '{}');
INSERT INTO public.ob_ai_call VALUES ('ask-2139bfad97c24586.801fb8', 1, 'ask', false, 'deepseek', 'deepseek-flash', 0, 0, 'first', 'ask', 'v1', NULL, 'current', '3018afb1e9dbd1b6bb1501df1161f8fcb6727056768b5cee4002e7934679ac9a', '1695d46efd1a6f11b880aaf7e14849153540ae20d89e5353ec0becc7a7f07781', true, 'ok', NULL, NULL, 200, 'stop', 'deepseek-flash', NULL, 'simulated-55651821548af448', 170, 128, 15, 0, '1', '0.02', '4', 'off_peak', 'CNY', 3914000, 104560, 41160, false, '2026-12-27', '2026-12-27 06:02:45.944406+00', '2026-12-27 06:04:00.944406+00', '2026-12-27 06:02:45.969218+00', 5, 'ask-2139bfad97c24586', '01a2b618-269e-75e0-9204-a9300a801fb8', 'ask-batch-ac088234473cf1b9', 'ask-batch-ac088234473cf1b9', NULL, NULL, '{}');
INSERT INTO public.ob_ai_exchange VALUES ('ask-74ea073c53dadd19a807ca45.856294', 1, 'an answer to keep', '', '[]', NULL, NULL, NULL);
INSERT INTO public.ob_ai_exchange VALUES ('city-1fffbfda87709589.f707f8', 3, 'no', '', '[]', 'That answer was rejected: it is not valid JSON (Expecting value: line 1 column 1 (char 0))
Reply again with only the corrected json.', NULL, NULL);
INSERT INTO public.ob_ai_exchange VALUES ('city-1fffbfda87709589.f707f8', 4, 'still no', '', '[]', 'That answer was rejected: it is not valid JSON (Expecting value: line 1 column 1 (char 0))
Reply again with only the corrected json.', NULL, NULL);
INSERT INTO public.ob_ai_exchange VALUES ('city-1fffbfda87709589.f707f8', 5, '{"city": "[simulated]"}', '', '[]', NULL, 0, 23);
INSERT INTO public.ob_ai_exchange VALUES ('ask-c299782479fb463a.667afd', 1, '', '', '[{"id": "call_eddf61eae93c", "name": "add", "arguments": "{\"a\": 1}", "problem": null}, {"id": "call_d9800bc9c95b", "name": "explode", "arguments": "{}", "problem": null}, {"id": "call_62f1c246a97b", "name": "absent", "arguments": "{}", "problem": "There is no tool ''absent''. The tools are: add, explode."}]', NULL, NULL, NULL);
INSERT INTO public.ob_ai_exchange VALUES ('ask-b743061ffa0e48a0.c6cb5d', 1, '[simulated] A model would answer here. It was asked: Error: There is no tool ''absent''. The tools are: add, explode.', '', '[]', NULL, NULL, NULL);
INSERT INTO public.ob_ai_exchange VALUES ('ask-2814e17e73bf4feb.593411', 1, '[simulated] A model would answer here. It was asked: x', '', '[]', NULL, NULL, NULL);
INSERT INTO public.ob_ai_exchange VALUES ('ask-b3a856057aac491e.a61675', 1, '[simulated] A model would answer here. It was asked: x', '', '[]', NULL, NULL, NULL);
INSERT INTO public.ob_ai_exchange VALUES ('ask-2139bfad97c24586.801fb8', 1, '[simulated] A model would answer here. It was asked: a line', '', '[]', NULL, NULL, NULL);
INSERT INTO public.ob_ai_key VALUES ('1dadb5b8f2ec0716e8604ed9065b316a3900a708eb7ad0ca927f8adad898fdf2', '80fd897618ff9b10b876d483c10427cf5989a2dadfaeae9d5cee1756a733080d', 'ask-74ea073c53dadd19a807ca45.856294', '2027-01-26 06:02:37.593165+00');
INSERT INTO public.ob_ai_key VALUES ('67ff9b34a856a1042663ebaead52a5efb57a7b5a9faa7738b39601ee1db796d3', 'f3e0a5d44d0d843f9f856713ee07abf3a047defe22bc89997009285ef94c4c81', 'ask-2139bfad97c24586.801fb8', '2027-01-26 06:02:45.895407+00');
INSERT INTO public.ob_ai_ledger VALUES ('76b74075d8d2', 'CNY');
INSERT INTO public.ob_ai_prefix VALUES ('1695d46efd1a6f11b880aaf7e14849153540ae20d89e5353ec0becc7a7f07781', 'You are terse. 回答要简短。You are terse. 回答要简短。You are terse. 回答要简短。You are terse. 回答要简短。You are terse. 回答要简短。You are terse. 回答要简短。You are terse. 回答要简短。You are terse. 回答要简短。You are terse. 回答要简短。You are terse. 回答要简短。You are terse. 回答要简短。You are terse. 回答要简短。You are terse. 回答要简短。You are terse. 回答要简短。You are terse. 回答要简短。You are terse. 回答要简短。You are terse. 回答要简短。You are terse. 回答要简短。You are terse. 回答要简短。You are terse. 回答要简短。');
INSERT INTO public.ob_ai_prefix VALUES ('850134575e305924308b5913057d98ace0e2cc10253a93408e8209091c688098', 'You are terse. 回答要简短。You are terse. 回答要简短。You are terse. 回答要简短。You are terse. 回答要简短。You are terse. 回答要简短。You are terse. 回答要简短。You are terse. 回答要简短。You are terse. 回答要简短。You are terse. 回答要简短。You are terse. 回答要简短。You are terse. 回答要简短。You are terse. 回答要简短。You are terse. 回答要简短。You are terse. 回答要简短。You are terse. 回答要简短。You are terse. 回答要简短。You are terse. 回答要简短。You are terse. 回答要简短。You are terse. 回答要简短。You are terse. 回答要简短。
Reply with one json value and nothing else. It must match this JSON Schema:
{"additionalProperties":false,"properties":{"city":{"type":"string"}},"required":["city"],"type":"object"}');
INSERT INTO public.ob_ai_request VALUES ('ask-74ea073c53dadd19a807ca45.856294', 'ask', false, 'ask', 'v1', NULL, 'current', '3018afb1e9dbd1b6bb1501df1161f8fcb6727056768b5cee4002e7934679ac9a', '1695d46efd1a6f11b880aaf7e14849153540ae20d89e5353ec0becc7a7f07781', 'ask-74ea073c53dadd19a807ca45', '01a2b618-0630-7aab-bd42-b446ba856294', NULL, NULL, NULL, NULL, '{}', 'CNY', '[{"role": "user", "content": "kept"}]', 0, NULL, NULL, NULL, '2026-12-27 06:02:37.593165+00', '2026-12-27 06:12:37.593165+00', 1, NULL, NULL);
INSERT INTO public.ob_ai_request VALUES ('city-1fffbfda87709589.f707f8', 'city', false, 'ask', 'v1', NULL, 'current', '3018afb1e9dbd1b6bb1501df1161f8fcb6727056768b5cee4002e7934679ac9a', '850134575e305924308b5913057d98ace0e2cc10253a93408e8209091c688098', 'city-1fffbfda87709589', '01a2b618-07ed-7408-8d68-bece27f707f8', NULL, NULL, NULL, NULL, '{}', 'CNY', '[{"role": "user", "content": "a retry, a re-ask and a failover"}]', 0, NULL, '{"additionalProperties":false,"properties":{"city":{"type":"string"}},"required":["city"],"type":"object"}', NULL, '2026-12-27 06:02:37.966715+00', '2026-12-27 06:12:37.966715+00', 5, NULL, NULL);
INSERT INTO public.ob_ai_request VALUES ('ask-a797087391022060.c05edc', 'ask', false, 'ask', 'v1', NULL, 'current', '3018afb1e9dbd1b6bb1501df1161f8fcb6727056768b5cee4002e7934679ac9a', '1695d46efd1a6f11b880aaf7e14849153540ae20d89e5353ec0becc7a7f07781', 'ask-a797087391022060', '01a2b618-0dc0-7a93-8b30-a3d69cc05edc', NULL, NULL, NULL, NULL, '{}', 'CNY', '[{"role": "user", "content": "a failure"}]', 0, NULL, NULL, NULL, '2026-12-27 06:02:39.458167+00', '2026-12-27 06:12:39.458167+00', NULL, 'RoutesExhausted', NULL);
INSERT INTO public.ob_ai_request VALUES ('ask-23a8bc999f9d4eea.ca09bf', 'ask', false, 'ask', 'v1', NULL, 'current', '3018afb1e9dbd1b6bb1501df1161f8fcb6727056768b5cee4002e7934679ac9a', '1695d46efd1a6f11b880aaf7e14849153540ae20d89e5353ec0becc7a7f07781', 'ask-23a8bc999f9d4eea', '01a2b618-0f3f-7c17-8ed7-a1d67bca09bf', NULL, 'tight', NULL, NULL, '{}', 'CNY', '[{"role": "user", "content": "waits"}]', 0, NULL, NULL, NULL, '2026-12-27 06:02:39.843162+00', '2026-12-27 06:02:40.843162+00', NULL, 'DeadlineExceeded', NULL);
INSERT INTO public.ob_ai_request VALUES ('ask-12cd6ede79ec2e04.a9f295', 'ask', false, 'ask', 'v1', NULL, 'current', '3018afb1e9dbd1b6bb1501df1161f8fcb6727056768b5cee4002e7934679ac9a', '1695d46efd1a6f11b880aaf7e14849153540ae20d89e5353ec0becc7a7f07781', 'ask-12cd6ede79ec2e04', '01a2b618-0ebc-722e-a841-8353f1a9f295', NULL, 'tight', NULL, NULL, '{}', 'CNY', '[{"role": "user", "content": "out"}]', 0, NULL, NULL, NULL, '2026-12-27 06:02:39.716013+00', '2026-12-27 06:12:39.716013+00', NULL, 'CallCancelled', NULL);
INSERT INTO public.ob_ai_request VALUES ('ask-c299782479fb463a.667afd', 'ask', false, 'ask', 'v1', NULL, 'current', '3018afb1e9dbd1b6bb1501df1161f8fcb6727056768b5cee4002e7934679ac9a', '1695d46efd1a6f11b880aaf7e14849153540ae20d89e5353ec0becc7a7f07781', 'ask-c299782479fb463a', '01a2b618-14c3-78ce-9cef-1d3c26667afd', 'ask-agent-957597bc4dd3a109', 'ask-agent-957597bc4dd3a109', NULL, NULL, '{}', 'CNY', '[{"role": "user", "content": "x"}]', 0, NULL, NULL, '[{"function":{"description":"Add two numbers.","name":"add","parameters":{"additionalProperties":false,"properties":{"a":{"title":"A","type":"integer"},"b":{"default":10,"title":"B","type":"integer"}},"required":["a"],"title":"add","type":"object"}},"type":"function"},{"function":{"description":"","name":"explode","parameters":{"additionalProperties":false,"properties":{},"title":"explode","type":"object"}},"type":"function"}]', '2026-12-27 06:02:41.470931+00', '2026-12-27 06:12:41.470931+00', 1, NULL, NULL);
INSERT INTO public.ob_ai_request VALUES ('ask-b743061ffa0e48a0.c6cb5d', 'ask', false, 'ask', 'v1', NULL, 'current', '3018afb1e9dbd1b6bb1501df1161f8fcb6727056768b5cee4002e7934679ac9a', '1695d46efd1a6f11b880aaf7e14849153540ae20d89e5353ec0becc7a7f07781', 'ask-b743061ffa0e48a0', '01a2b618-1809-71cb-81cd-cd300ac6cb5d', 'ask-agent-957597bc4dd3a109', 'ask-agent-957597bc4dd3a109', NULL, NULL, '{}', 'CNY', '[{"role": "tool", "content": "11", "tool_call_id": "call_eddf61eae93c"}, {"role": "tool", "content": "Error: no such order", "tool_call_id": "call_d9800bc9c95b"}, {"role": "tool", "content": "Error: There is no tool ''absent''. The tools are: add, explode.", "tool_call_id": "call_62f1c246a97b"}]', 0, 'ask-c299782479fb463a.667afd', NULL, '[{"function":{"description":"Add two numbers.","name":"add","parameters":{"additionalProperties":false,"properties":{"a":{"title":"A","type":"integer"},"b":{"default":10,"title":"B","type":"integer"}},"required":["a"],"title":"add","type":"object"}},"type":"function"},{"function":{"description":"","name":"explode","parameters":{"additionalProperties":false,"properties":{},"title":"explode","type":"object"}},"type":"function"}]', '2026-12-27 06:02:42.178291+00', '2026-12-27 06:12:42.178291+00', 1, NULL, NULL);
INSERT INTO public.ob_ai_request VALUES ('ask-2814e17e73bf4feb.593411', 'ask', false, 'ask', 'v1', NULL, 'current', '3018afb1e9dbd1b6bb1501df1161f8fcb6727056768b5cee4002e7934679ac9a', '1695d46efd1a6f11b880aaf7e14849153540ae20d89e5353ec0becc7a7f07781', 'ask-2814e17e73bf4feb', '01a2b618-1965-7684-8870-79683f593411', 'flow-d0eb3858', 'flow-d0eb3858', NULL, NULL, '{}', 'CNY', '[{"role": "user", "content": "x"}]', 0, NULL, NULL, NULL, '2026-12-27 06:02:42.496366+00', '2026-12-27 06:12:42.496366+00', 1, NULL, NULL);
INSERT INTO public.ob_ai_request VALUES ('ask-b3a856057aac491e.a61675', 'ask', false, 'ask', 'v1', NULL, 'current', '3018afb1e9dbd1b6bb1501df1161f8fcb6727056768b5cee4002e7934679ac9a', '1695d46efd1a6f11b880aaf7e14849153540ae20d89e5353ec0becc7a7f07781', 'ask-b3a856057aac491e', '01a2b618-1985-7e38-bc8f-bc425ba61675', 'flow-d0eb3858', 'flow-d0eb3858', NULL, NULL, '{}', 'CNY', '[{"role": "user", "content": "x"}]', 0, NULL, NULL, NULL, '2026-12-27 06:02:42.540509+00', '2026-12-27 06:12:42.540509+00', 1, NULL, NULL);
INSERT INTO public.ob_ai_request VALUES ('ask-2139bfad97c24586.801fb8', 'ask', false, 'ask', 'v1', NULL, 'current', '3018afb1e9dbd1b6bb1501df1161f8fcb6727056768b5cee4002e7934679ac9a', '1695d46efd1a6f11b880aaf7e14849153540ae20d89e5353ec0becc7a7f07781', 'ask-2139bfad97c24586', '01a2b618-269e-75e0-9204-a9300a801fb8', 'ask-batch-ac088234473cf1b9', 'ask-batch-ac088234473cf1b9', NULL, NULL, '{}', 'CNY', '[{"role": "user", "content": "a line"}]', 0, NULL, NULL, NULL, '2026-12-27 06:02:45.895407+00', '2026-12-27 06:12:45.895407+00', 1, NULL, NULL);
INSERT INTO public.ob_ai_schema_version VALUES ('0001');
SELECT pg_catalog.setval('public.ob_ai_action_number_seq', 1, false);
SELECT pg_catalog.setval('public.ob_ai_erasure_number_seq', 1, false);
ALTER TABLE ONLY public.ob_ai_action
    ADD CONSTRAINT ob_ai_action_pkey PRIMARY KEY (number);
ALTER TABLE ONLY public.ob_ai_alert
    ADD CONSTRAINT ob_ai_alert_pkey PRIMARY KEY (alert_id);
ALTER TABLE ONLY public.ob_ai_batch_line
    ADD CONSTRAINT ob_ai_batch_line_pkey PRIMARY KEY (batch_id, number);
ALTER TABLE ONLY public.ob_ai_breaker
    ADD CONSTRAINT ob_ai_breaker_pkey PRIMARY KEY (provider);
ALTER TABLE ONLY public.ob_ai_budget
    ADD CONSTRAINT ob_ai_budget_pkey PRIMARY KEY (scope, day, stripe);
ALTER TABLE ONLY public.ob_ai_call
    ADD CONSTRAINT ob_ai_call_pkey PRIMARY KEY (call_id, attempt);
ALTER TABLE ONLY public.ob_ai_erasure
    ADD CONSTRAINT ob_ai_erasure_pkey PRIMARY KEY (number);
ALTER TABLE ONLY public.ob_ai_evaluation
    ADD CONSTRAINT ob_ai_evaluation_pkey PRIMARY KEY (scene, prompt_hash, evaluation_id);
ALTER TABLE ONLY public.ob_ai_event
    ADD CONSTRAINT ob_ai_event_pkey PRIMARY KEY (call_id, "position");
ALTER TABLE ONLY public.ob_ai_exchange
    ADD CONSTRAINT ob_ai_exchange_pkey PRIMARY KEY (call_id, attempt);
ALTER TABLE ONLY public.ob_ai_key
    ADD CONSTRAINT ob_ai_key_pkey PRIMARY KEY (key_hash);
ALTER TABLE ONLY public.ob_ai_ledger
    ADD CONSTRAINT ob_ai_ledger_pkey PRIMARY KEY (ledger_id);
ALTER TABLE ONLY public.ob_ai_pause
    ADD CONSTRAINT ob_ai_pause_pkey PRIMARY KEY (scene);
ALTER TABLE ONLY public.ob_ai_prefix
    ADD CONSTRAINT ob_ai_prefix_pkey PRIMARY KEY (prefix_hash);
ALTER TABLE ONLY public.ob_ai_promotion
    ADD CONSTRAINT ob_ai_promotion_pkey PRIMARY KEY (scene, prompt_hash);
ALTER TABLE ONLY public.ob_ai_request
    ADD CONSTRAINT ob_ai_request_pkey PRIMARY KEY (call_id);
ALTER TABLE ONLY public.ob_ai_schema_version
    ADD CONSTRAINT ob_ai_schema_version_pkc PRIMARY KEY (version_num);
ALTER TABLE ONLY public.ob_ai_waiter
    ADD CONSTRAINT ob_ai_waiter_pkey PRIMARY KEY (call_id);
CREATE INDEX ix_ob_ai_batch_line_created ON public.ob_ai_batch_line USING btree (created_at);
CREATE INDEX ix_ob_ai_batch_line_next ON public.ob_ai_batch_line USING btree (batch_id, done, number);
CREATE INDEX ix_ob_ai_call_canary ON public.ob_ai_call USING btree (prompt_hash) WHERE (track = 'canary'::text);
CREATE INDEX ix_ob_ai_call_day ON public.ob_ai_call USING btree (budget_day);
CREATE INDEX ix_ob_ai_call_estimated ON public.ob_ai_call USING btree (budget_day, cost_nanos) WHERE cost_estimated;
CREATE INDEX ix_ob_ai_call_flow ON public.ob_ai_call USING btree (root_flow) WHERE (root_flow IS NOT NULL);
CREATE INDEX ix_ob_ai_call_pending ON public.ob_ai_call USING btree (expires_at) WHERE (outcome = 'pending'::text);
CREATE INDEX ix_ob_ai_call_started ON public.ob_ai_call USING btree (started_at);
CREATE INDEX ix_ob_ai_erasure_user ON public.ob_ai_erasure USING btree (user_id);
CREATE INDEX ix_ob_ai_event_created ON public.ob_ai_event USING btree ("position", created_at);
CREATE INDEX ix_ob_ai_key_expires ON public.ob_ai_key USING btree (expires_at);
CREATE INDEX ix_ob_ai_request_created ON public.ob_ai_request USING btree (created_at);
CREATE INDEX ix_ob_ai_request_kept ON public.ob_ai_request USING btree (created_at) WHERE (erased_at IS NULL);
CREATE INDEX ix_ob_ai_request_user ON public.ob_ai_request USING btree (user_id) WHERE ((user_id IS NOT NULL) AND (erased_at IS NULL));
CREATE INDEX ix_ob_ai_request_workflow ON public.ob_ai_request USING btree (workflow_id);
