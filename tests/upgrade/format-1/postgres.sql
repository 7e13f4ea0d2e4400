CREATE FUNCTION _book(the_gate text, the_id text, rpm bigint, tpm bigint, wanted bigint, seconds double precision) RETURNS double precision
    LANGUAGE plpgsql
    AS $$
DECLARE
    moment double precision;
    taken record;
BEGIN
    PERFORM pg_advisory_xact_lock(hashtextextended(the_gate, 0));
    moment := extract(epoch FROM clock_timestamp());
    DELETE FROM _bookings WHERE gate = the_gate AND (until <= moment OR id = the_id);
    SELECT count(*) AS calls, sum(tokens) AS tokens, min(until) AS first INTO taken
        FROM _bookings WHERE gate = the_gate;
    IF taken.calls >= rpm OR taken.tokens + wanted > tpm THEN
        RETURN taken.first - moment;
    END IF;
    INSERT INTO _bookings VALUES (the_gate, the_id, moment + seconds, wanted);
    RETURN 0;
END $$;


CREATE FUNCTION _stems(words text) RETURNS tsvector
    LANGUAGE sql STABLE
    AS $$
    SELECT string_agg(coalesce((ts_lexize('english_stem', word))[1], word) || ':' || n, ' ')::tsvector
    FROM unnest(string_to_array(words, ' ')) WITH ORDINALITY AS w (word, n)
$$;


CREATE TABLE _attempts (
    run bigint NOT NULL,
    n bigint NOT NULL,
    span bigint,
    attempt bigint,
    started double precision,
    status text COLLATE pg_catalog."C",
    ms double precision,
    error text COLLATE pg_catalog."C",
    model text COLLATE pg_catalog."C",
    endpoint bigint,
    http_status bigint,
    base bigint,
    kept bigint,
    body bigint,
    body_digest text COLLATE pg_catalog."C",
    reply bigint,
    repairs text COLLATE pg_catalog."C",
    input_tokens bigint,
    output_tokens bigint,
    cached_tokens bigint,
    reasoning_tokens bigint,
    usd double precision
);


CREATE TABLE _bookings (
    gate text NOT NULL,
    id text NOT NULL,
    until double precision,
    tokens bigint
);


CREATE TABLE _clearcrew (
    format integer
);


CREATE TABLE _findings (
    run bigint NOT NULL,
    n bigint NOT NULL,
    layer text COLLATE pg_catalog."C",
    code text COLLATE pg_catalog."C",
    agent text COLLATE pg_catalog."C",
    task text COLLATE pg_catalog."C",
    span_id text COLLATE pg_catalog."C",
    message text COLLATE pg_catalog."C",
    fix text COLLATE pg_catalog."C",
    certain boolean
);


CREATE TABLE _memories (
    id bigint NOT NULL,
    crew_key text COLLATE pg_catalog."C",
    scope_key text COLLATE pg_catalog."C",
    key text COLLATE pg_catalog."C",
    text text COLLATE pg_catalog."C",
    crew text COLLATE pg_catalog."C",
    scope text COLLATE pg_catalog."C",
    task text COLLATE pg_catalog."C",
    agent text COLLATE pg_catalog."C",
    run_id text COLLATE pg_catalog."C",
    created_at text COLLATE pg_catalog."C"
);
ALTER TABLE ONLY _memories ALTER COLUMN text SET STATISTICS 0;
ALTER TABLE ONLY _memories ALTER COLUMN scope SET STATISTICS 0;


ALTER TABLE _memories ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME _memories_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


CREATE TABLE _messages (
    run bigint NOT NULL,
    conversation bigint NOT NULL,
    "position" bigint NOT NULL,
    role text COLLATE pg_catalog."C",
    content bigint,
    parts text COLLATE pg_catalog."C",
    tool text COLLATE pg_catalog."C",
    arguments bigint
);


CREATE TABLE _passages (
    owner bigint NOT NULL,
    text text COLLATE pg_catalog."C",
    words tsvector,
    vector bytea
);
ALTER TABLE ONLY _passages ALTER COLUMN text SET STATISTICS 0;
ALTER TABLE ONLY _passages ALTER COLUMN words SET STATISTICS 0;


CREATE TABLE _runs (
    run bigint NOT NULL,
    run_id text NOT NULL COLLATE pg_catalog."C",
    name text COLLATE pg_catalog."C",
    status text COLLATE pg_catalog."C",
    started double precision,
    ms double precision,
    owner text COLLATE pg_catalog."C",
    error text COLLATE pg_catalog."C",
    details text COLLATE pg_catalog."C"
);


CREATE TABLE _spans (
    run bigint NOT NULL,
    n bigint NOT NULL,
    span_id text COLLATE pg_catalog."C",
    parent_id text COLLATE pg_catalog."C",
    path text COLLATE pg_catalog."C",
    kind text COLLATE pg_catalog."C",
    name text COLLATE pg_catalog."C",
    agent text COLLATE pg_catalog."C",
    task text COLLATE pg_catalog."C",
    depth bigint,
    started double precision,
    status text COLLATE pg_catalog."C",
    ms double precision,
    layer text COLLATE pg_catalog."C",
    reason text COLLATE pg_catalog."C",
    digest text COLLATE pg_catalog."C",
    request bigint,
    output bigint,
    data bigint,
    call bigint,
    purpose text COLLATE pg_catalog."C",
    conversation bigint,
    length bigint
);


CREATE TABLE _texts (
    run bigint NOT NULL,
    n bigint NOT NULL,
    text text COLLATE pg_catalog."C",
    redacted boolean
);


CREATE TABLE _tickets (
    run bigint NOT NULL,
    run_id text COLLATE pg_catalog."C",
    queue text COLLATE pg_catalog."C",
    number text COLLATE pg_catalog."C",
    issued double precision,
    due double precision,
    taken double precision,
    turns bigint,
    cancelled bigint
);


CREATE VIEW findings AS
 SELECT r.run_id,
    f.span_id,
    f.layer,
    f.code,
    f.agent,
    f.task,
    f.message,
    f.fix,
    (f.certain)::integer AS certain
   FROM (_runs r
     JOIN _findings f ON ((f.run = r.run)))
  ORDER BY r.run, f.n;


CREATE VIEW model_calls AS
 SELECT r.run_id,
    s.span_id,
    s.agent,
    s.task,
    s.call,
    a.attempt,
    s.purpose,
    a.model,
    a.status,
    a.input_tokens,
    a.output_tokens,
    a.cached_tokens,
    a.reasoning_tokens,
    a.usd,
    a.ms,
    to_char((to_timestamp(a.started) AT TIME ZONE 'UTC'::text), 'YYYY-MM-DD"T"HH24:MI:SS.MS"Z"'::text) AS started_at,
    a.http_status,
    a.error,
    a.repairs
   FROM ((_runs r
     JOIN _attempts a ON ((a.run = r.run)))
     JOIN _spans s ON (((s.run = a.run) AND (s.n = a.span))))
  WHERE (s.kind = 'call'::text)
  ORDER BY r.run, a.n;


CREATE VIEW runs AS
 SELECT _runs.run_id,
    _runs.name,
    _runs.status,
    to_char((to_timestamp(_runs.started) AT TIME ZONE 'UTC'::text), 'YYYY-MM-DD"T"HH24:MI:SS.MS"Z"'::text) AS started_at,
    _runs.ms,
    _runs.error
   FROM _runs
  ORDER BY _runs.run;


CREATE VIEW seen AS
 SELECT r.run_id,
    s.span_id,
    s.agent,
    s.task,
    s.call,
    m."position",
    m.role,
        CASE
            WHEN (m.tool IS NULL) THEN ( SELECT t.text
               FROM _texts t
              WHERE ((t.run = s.run) AND (t.n = m.content)))
            ELSE ((((COALESCE((NULLIF(( SELECT t.text
               FROM _texts t
              WHERE ((t.run = s.run) AND (t.n = m.content))), ''::text) || chr(10)), ''::text) || m.tool) || '('::text) || ( SELECT t.text
               FROM _texts t
              WHERE ((t.run = s.run) AND (t.n = m.arguments)))) || ')'::text)
        END AS content
   FROM ((_runs r
     JOIN _spans s ON ((s.run = r.run)))
     JOIN _messages m ON (((m.run = s.run) AND (m.conversation = s.conversation) AND (m."position" < s.length))))
  ORDER BY r.run, s.n, m."position";


CREATE VIEW spans AS
 SELECT r.run_id,
    s.span_id,
    s.parent_id,
    s.path,
    s.kind,
    s.name,
    s.agent,
    s.task,
    s.depth,
    s.status,
    s.layer,
    s.reason,
    to_char((to_timestamp(s.started) AT TIME ZONE 'UTC'::text), 'YYYY-MM-DD"T"HH24:MI:SS.MS"Z"'::text) AS started_at,
    s.ms,
    ( SELECT t.text
           FROM _texts t
          WHERE ((t.run = s.run) AND (t.n = s.output))) AS output
   FROM (_runs r
     JOIN _spans s ON ((s.run = r.run)))
  ORDER BY r.run, s.n;


CREATE VIEW tool_calls AS
 SELECT r.run_id,
    s.span_id,
    s.agent,
    s.task,
    s.name AS tool,
    ( SELECT t.text
           FROM _texts t
          WHERE ((t.run = s.run) AND (t.n = s.request))) AS arguments,
        CASE
            WHEN (a.status = 'ok'::text) THEN ( SELECT t.text
               FROM _texts t
              WHERE ((t.run = s.run) AND (t.n = s.output)))
            ELSE NULL::text
        END AS result,
    a.error,
    a.ms,
    a.attempt,
    a.status,
    to_char((to_timestamp(a.started) AT TIME ZONE 'UTC'::text), 'YYYY-MM-DD"T"HH24:MI:SS.MS"Z"'::text) AS started_at
   FROM ((_runs r
     JOIN _attempts a ON ((a.run = r.run)))
     JOIN _spans s ON (((s.run = a.run) AND (s.n = a.span))))
  WHERE (s.kind = 'tool'::text)
  ORDER BY r.run, a.n;


INSERT INTO _attempts VALUES
	(162621695512582189, 10, 5, 1, 1798772033.5790439, 'ok', 20.740747451782227, NULL, 'scripted', 12, 200, NULL, 0, 11, '07e3080164fdaa5f', 14, NULL, 139, 14, 0, 0, 0.000195),
	(162621695512582189, 17, 15, 1, 1798772033.6001167, 'ok', 15.015363693237305, NULL, 'scripted', 12, 200, 10, 662, 18, 'e5c5691428279139', 20, NULL, 195, 14, 0, 0, 0.000251),
	(162621695512582189, 29, 24, 1, 1798772033.615689, 'ok', 11.405229568481445, NULL, 'scripted', 31, 200, NULL, 0, 30, '6ab7ae76eb7be43d', 32, NULL, 41, 4, 0, 0, 5.7e-05),
	(162621695512582189, 38, 35, 1, 1798772033.627615, 'ok', 9.118318557739258, NULL, 'scripted', 12, 200, 17, 959, 39, '9d14c460101b7d47', 41, NULL, 237, 17, 0, 0, 0.000305),
	(162621695512582189, 49, 45, 1, 1798772033.637324, 'ok', 8.38923454284668, NULL, 'scripted', 51, 200, NULL, 0, 50, '7faf292ae6b8de2b', 60, NULL, 56, 2, 0, 0, 6.4e-05),
	(162621695512582189, 57, 53, 1, 1798772033.637533, 'ok', 10.716915130615234, NULL, 'scripted', 59, 200, NULL, 0, 58, 'e211daf253822167', 62, NULL, 57, 5, 0, 0, 7.7e-05),
	(162621695512582189, 67, 65, 1, 1798772033.6532724, 'ok', 7.204532623291016, NULL, 'scripted', 12, 200, 38, 1209, 68, '8880c5a5d7400c82', 70, NULL, 295, 22, 0, 0, 0.000383),
	(162621695512582189, 76, 74, 1, 1798772033.6608577, 'ok', 14.813899993896484, NULL, 'scripted', 51, 200, 49, 321, 77, '47006ae6e82b4e4b', 78, NULL, 93, 10, 0, 0, 0.000133),
	(162621695512582189, 83, 81, 1, 1798772033.6761377, 'ok', 11.14201545715332, NULL, 'scripted', 12, 200, 67, 1527, 84, '69db47bc7c39bbd6', 86, NULL, 352, 20, 0, 0, 0.000432),
	(162621695512582189, 96, 92, 1, 1798772033.6876955, 'ok', 4.551172256469727, NULL, 'scripted', 12, 200, NULL, 0, 97, '48bad84dd551a478', 99, NULL, 62, 12, 0, 0, 0.00011),
	(162621696114926530, 11, 6, 1, 1798772033.7275298, 'ok', 7.960319519042969, NULL, 'scripted', 13, 200, NULL, 0, 12, '501fe1ee4d8795d9', 15, NULL, 46, 1, 0, 0, 5e-05),
	(162621696114926530, 25, 20, 1, 1798772033.7359717, 'ok', 7.29060173034668, NULL, 'scripted', 27, 200, NULL, 0, 26, '5016f98d1ae3ceb9', 28, NULL, 62, 6, 0, 0, 8.6e-05),
	(162621696114926530, 33, 31, 1, 1798772033.74358, 'ok', 8.120298385620117, NULL, 'scripted', 13, 200, 11, 983, 34, '1490165bf11713b8', 36, NULL, 70, 1, 0, 0, 7.4e-05),
	(162621696114926530, 45, 40, 1, 1798772033.7521794, 'ok', 11.92617416381836, NULL, 'scripted', 47, 200, NULL, 0, 46, '97a47784a195d5c8', 48, NULL, 67, 1, 0, 0, 7.1e-05),
	(162621696114926530, 52, 50, 1, 1798772033.7643018, 'ok', 3.0035972595214844, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	(162621696114926530, 55, 54, 1, 1798772033.7712271, 'ok', 8.37564468383789, NULL, 'scripted', 47, 200, 45, 580, 56, '56c780f8893d1066', 57, NULL, 74, 4, 0, 0, 9e-05),
	(162621696114926530, 61, 59, 1, 1798772033.7799764, 'ok', 11.127471923828125, NULL, 'scripted', 13, 200, 33, 1348, 62, '1f25e29f105b6018', 63, NULL, 81, 1, 0, 0, 8.5e-05),
	(162621696114926530, 68, 66, 1, 1798772033.7915504, 'ok', 7.43556022644043, NULL, 'scripted', 13, 200, 61, 1699, 69, '0fc028fafb9d2935', 71, NULL, 99, 1, 0, 0, 0.000103),
	(162621696114926530, 77, 76, 1, 1798772033.7993617, 'ok', 4.818916320800781, NULL, 'scripted', 13, 200, 68, 2068, 78, '5f7929f8d0b4ac7e', 80, NULL, 127, 1, 0, 0, 0.000131),
	(162621696114926530, 87, 84, 1, 1798772033.804562, 'ok', 8.67462158203125, NULL, 'scripted', 27, 200, NULL, 0, 88, 'a06812db5a585380', 89, NULL, 74, 5, 0, 0, 9.4e-05),
	(162621696114926530, 93, 91, 1, 1798772033.813547, 'ok', 10.402441024780273, NULL, 'scripted', 13, 200, 77, 2454, 94, '699d6ddb229c1e7e', 95, NULL, 140, 10, 0, 0, 0.00018),
	(162621696625021331, 12, 7, 1, 1798772033.848257, 'ok', 9.061336517333984, NULL, 'scripted', 14, 200, NULL, 0, 13, '273396beb2a07d5b', 16, NULL, 101, 21, 0, 0, 0.000185),
	(162621696625021331, 20, 17, 1, 1798772033.857799, 'ok', 13.60630989074707, NULL, 'scripted', 14, 200, NULL, 0, 21, '1ee7a1a6783ebbea', 23, NULL, 93, 12, 0, 0, 0.000141),
	(162621696625021331, 29, 26, 1, 1798772033.8718328, 'ok', 4.274845123291016, NULL, 'scripted', 14, 200, NULL, 0, 30, 'f9c4843f634ded8d', 32, NULL, 80, 12, 0, 0, 0.000128),
	(162621696625021331, 38, 36, 1, 1798772033.876562, 'ok', 6.840229034423828, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	(162621696850351483, 11, 6, 1, 1798772033.8990035, 'ok', 9.613513946533203, NULL, 'scripted', 13, 200, NULL, 0, 12, 'd37777a135a3f5f1', 14, NULL, 41, 2, 0, 0, 4.9e-05),
	(162621696850351483, 18, 16, 1, 1798772033.9087415, 'ok', 6.637096405029297, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	(162621696850351483, 22, 20, 1, 1798772033.9230397, 'ok', 5.036592483520508, NULL, 'scripted', 13, 200, 11, 255, 23, '3a52397ac232a94f', 24, NULL, 63, 1, 0, 0, 6.7e-05),
	(162621696850351483, 28, 26, 1, 1798772033.928195, 'ok', 3.1006336212158203, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	(162621696850351483, 35, 31, 1, 1798772033.9360042, 'ok', 6.98542594909668, NULL, 'scripted', 13, 200, NULL, 0, 36, '61a58727dfb7090f', 37, NULL, 38, 11, 0, 0, 8.2e-05),
	(162621696850351483, 41, 39, 1, 1798772033.9433744, 'ok', 4.7454833984375, NULL, 'scripted', 13, 200, 22, 405, 42, 'ffa56eb4eef9c953', 43, NULL, 84, 6, 0, 0, 0.000108),
	(162621696850351483, 47, 45, 1, 1798772033.9482362, 'ok', 5.665779113769531, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	(162621696850351483, 53, 50, 1, 1798772033.9593096, 'ok', 5.888223648071289, NULL, 'scripted', 13, 200, NULL, 0, 54, 'ed5ef827aa8f08db', 55, NULL, 43, 9, 0, 0, 7.9e-05),
	(162621697195390654, 14, 9, 1, 1798772033.982392, 'ok', 9.867429733276367, NULL, 'scripted', 16, 200, NULL, 0, 15, '22d9a25bbca5d948', 17, NULL, 32, 2, 0, 0, 4e-05),
	(162621697195390654, 22, 19, 1, 1798772033.9933248, 'ok', 4.02522087097168, NULL, 'scripted', 24, 200, NULL, 0, 23, '5efee82ddf6f3d16', 25, NULL, 4, 2, 0, 0, 1.2e-05),
	(162621697195390654, 31, 27, 1, 1798772034.002229, 'ok', 3.37982177734375, NULL, 'scripted', 24, 200, NULL, 0, 32, 'f02526333f6ee4f4', 33, NULL, 19, 4, 0, 0, 3.5e-05),
	(162621697195390654, 39, 35, 1, 1798772034.0118256, 'ok', 3.318309783935547, NULL, 'scripted', 24, 200, NULL, 0, 40, 'a5c288be8ab1cafe', 41, NULL, 18, 7, 0, 0, 4.6e-05),
	(162621697195390654, 44, 43, 1, 1798772034.020401, 'ok', 7.69495964050293, NULL, 'scripted', 24, 200, 31, 387, 2, 'f02526333f6ee4f4', 33, NULL, 19, 4, 0, 0, 3.5e-05),
	(162621697195390654, 49, 45, 1, 1798772034.031289, 'ok', 4.859209060668945, NULL, 'scripted', 24, 200, NULL, 0, 50, 'c36aaff9b0958cc2', 51, NULL, 22, 2, 0, 0, 3e-05),
	(162621697195390654, 54, 52, 1, 1798772034.036423, 'ok', 3.060579299926758, NULL, 'scripted', 24, 200, 49, 186, 55, '8a12c64e8308ff02', 56, NULL, 45, 4, 0, 0, 6.1e-05),
	(162621697195390654, 61, 58, 1, 1798772034.0425305, 'ok', 5.873441696166992, NULL, 'scripted', 63, 200, NULL, 0, 62, 'bc17740376aa228e', 64, NULL, 18, 4, 0, 0, 3.4e-05),
	(162621697195390654, 73, 69, 1, 1798772034.053616, 'ok', 5.302906036376953, NULL, 'scripted', 75, 200, NULL, 0, 74, 'd3f5291001bf7b6c', 76, NULL, 42, 3, 0, 0, 5.4e-05),
	(162621697195390654, 84, 80, 1, 1798772034.0592394, 'ok', 4.874944686889648, NULL, 'scripted', 86, 200, NULL, 0, 85, 'fd98f60022e89dc1', 87, NULL, 48, 5, 0, 0, 6.8e-05),
	(162621697195390654, 95, 91, 1, 1798772034.0644412, 'ok', 2.908468246459961, NULL, 'scripted', 97, 200, NULL, 0, 96, '7ccfad6ea1b7a5f1', 98, NULL, 73, 11, 0, 0, 0.000117),
	(162621697625096832, 11, 6, 1, 1798772034.0874288, 'ok', 5.40924072265625, NULL, 'scripted', 13, 200, NULL, 0, 12, '1b59a7af43ac922d', 15, NULL, 41, 1, 0, 0, 4.5e-05),
	(162621697625096832, 20, 18, 1, 1798772034.0931053, 'tool-error', 3.145933151245117, 'Error: ConnectionError: the courier does not answer', NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	(162621697625096832, 28, 23, 1, 1798772034.0934265, 'ok', 6.100654602050781, NULL, 'scripted', 30, 200, NULL, 0, 29, '3ae63be55410aabe', 33, NULL, 62, 6, 0, 0, 8.6e-05),
	(162621697625096832, 40, 37, 1, 1798772034.1006064, 'ok', 7.667303085327148, NULL, 'scripted', 13, 200, 11, 1105, 41, '1659a7a0cf01a481', 42, NULL, 78, 6, 0, 0, 0.000102),
	(162621697791098660, 11, 6, 1, 1798772034.1235971, 'ok', 5.001544952392578, NULL, 'scripted', 13, 200, NULL, 0, 12, 'ce45c8c9f6e88729', 14, NULL, 32, 3, 0, 0, 4.4e-05),
	(162621697791098660, 23, 18, 1, 1798772034.1289759, 'ok', 7.594823837280273, NULL, 'scripted', 25, 200, NULL, 0, 24, '6e123ae9ae04b8f3', 26, NULL, 53, 1, 0, 0, 5.7e-05),
	(162621697791098660, 31, 29, 1, 1798772034.136757, 'ok', 6.674528121948242, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	(162621697791098660, 34, 33, 1, 1798772034.1473453, 'ok', 4.816293716430664, NULL, 'scripted', 25, 200, 23, 531, 35, '85d7eca068071ec6', 36, NULL, 58, 6, 0, 0, 8.2e-05),
	(162621697971843557, 19, 14, 1, 1798772034.1675763, 'ok', 5.028724670410156, NULL, 'scripted', 21, 200, NULL, 0, 20, 'cae4106c94a2ad5b', 22, NULL, 44, 1, 0, 0, 4.8e-05),
	(162621697971843557, 29, 28, 1, 1798772034.1757116, 'ok', 5.285024642944336, NULL, 'scripted', 21, 200, 19, 493, 30, '6e16c0fd6aebcab9', 31, NULL, 49, 8, 0, 0, 8.1e-05),
	(162621698085248109, 11, 6, 1, 1798772034.1901302, 'ok', 10.042667388916016, NULL, 'scripted', 13, 200, NULL, 0, 12, 'ae9853f50e0eabda', 14, NULL, 41, 1, 0, 0, 4.5e-05),
	(162621698085248109, 19, 17, 1, 1798772034.2003882, 'ok', 2.8009414672851562, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	(162621698085248109, 22, 21, 1, 1798772034.2046077, 'bad-request', 5.218505859375, 'HTTP 400: the model is away', 'scripted', 13, 400, 11, 476, 23, '575b425c0df937fc', 24, NULL, NULL, NULL, NULL, NULL, NULL),
	(162621698220260140, 11, 6, 1, 1798772034.2232127, 'ok', 5.363941192626953, NULL, 'scripted', 13, 200, NULL, 0, 12, '3d41aef7be873bed', 14, NULL, 41, 1, 0, 0, 4.5e-05),
	(162621698220260140, 19, 17, 1, 1798772034.2287588, 'ok', 2.485036849975586, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	(162621698220260140, 22, 21, 1, 1798772034.2329345, 'ok', 3.4880638122558594, NULL, 'scripted', 13, 200, 11, 920, 23, 'ac502454f91103cc', 24, NULL, 48, 1, 0, 0, 5.2e-05),
	(162621698220260140, 30, 28, 1, 1798772034.2367475, 'ok', 6.266593933105469, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	(162621698220260140, 53, 42, 1, 1798772034.2623894, 'ok', 4.779577255249023, NULL, 'scripted', 55, 200, NULL, 0, 54, 'b56a64403bd23411', 56, NULL, 67, 1, 0, 0, 7.1e-05),
	(162621698433991784, 11, 6, 1, 1798772034.2729568, 'ok', 4.751443862915039, NULL, 'scripted', 13, 200, NULL, 0, 12, '3d41aef7be873bed', 14, NULL, 41, 1, 0, 0, 4.5e-05),
	(162621698433991784, 19, 17, 1, 1798772034.2778761, 'ok', 8.949995040893555, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	(162621698433991784, 22, 21, 1, 1798772034.2950487, 'ok', 3.8766860961914062, NULL, 'scripted', 13, 200, 11, 920, 23, 'ac502454f91103cc', 24, NULL, 48, 1, 0, 0, 5.2e-05),
	(162621698433991784, 30, 28, 1, 1798772034.2992284, 'ok', 2.7713775634765625, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	(162621698730486480, 10, 5, 1, 1798772034.3549843, 'ok', 24.320363998413086, NULL, 'scripted', 12, 200, NULL, 0, 11, '07e3080164fdaa5f', 14, NULL, 139, 14, 0, 0, 0.000195),
	(162621698730486480, 23, 18, 1, 1798772034.3797379, 'ok', 9.294509887695312, NULL, 'scripted', 25, 200, NULL, 0, 24, '6ab7ae76eb7be43d', 26, NULL, 41, 4, 0, 0, 5.7e-05),
	(162621698730486480, 32, 29, 1, 1798772034.3894007, 'ok', 10.099172592163086, NULL, 'scripted', 12, 200, 10, 662, 33, 'aa01df08fa168d37', 35, NULL, 181, 15, 0, 0, 0.000241),
	(162621698730486480, 43, 39, 1, 1798772034.3998802, 'ok', 12.56251335144043, NULL, 'scripted', 45, 200, NULL, 0, 44, '7faf292ae6b8de2b', 46, NULL, 56, 2, 0, 0, 6.4e-05),
	(162621698730486480, 51, 49, 1, 1798772034.4128187, 'ok', 13.233184814453125, NULL, 'scripted', 12, 200, 32, 912, 52, 'af722db40570d5a4', 54, NULL, 223, 14, 0, 0, 0.000279),
	(162621698730486480, 63, 58, 1, 1798772034.426882, 'ok', 12.087821960449219, NULL, 'scripted', 65, 200, NULL, 0, 64, 'fc49ac219f5af6aa', 67, NULL, 68, 1, 0, 0, 7.2e-05),
	(162621698730486480, 77, 72, 1, 1798772034.439433, 'ok', 3.876924514770508, NULL, 'scripted', 79, 200, NULL, 0, 78, 'c65dc219e8745874', 80, NULL, 68, 1, 0, 0, 7.2e-05),
	(162621698730486480, 84, 82, 1, 1798772034.4434688, 'ok', 7.351398468017578, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	(162621698730486480, 87, 86, 1, 1798772034.4595177, 'ok', 10.11347770690918, NULL, 'scripted', 79, 200, 77, 1032, 88, 'f3f58f6b09222f66', 89, NULL, 74, 1, 0, 0, 7.8e-05),
	(162621698730486480, 95, 93, 1, 1798772034.4699423, 'ok', 5.576610565185547, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	(162621699334670266, 11, 6, 1, 1798772034.4954538, 'ok', 7.98797607421875, NULL, 'scripted', 13, 200, NULL, 0, 12, 'd37777a135a3f5f1', 14, NULL, 41, 1, 0, 0, 4.5e-05),
	(162621699334670266, 31, 24, 1, 1798772034.5366864, 'ok', 3.740549087524414, NULL, 'scripted', 33, 200, NULL, 0, 32, '4a11c91c384a806f', 34, NULL, 59, 4, 0, 0, 7.5e-05),
	(162621699581476121, 8, 4, 1, 1798772034.5538087, 'ok', 6.505250930786133, NULL, 'scripted', 10, 200, NULL, 0, 9, '5efee82ddf6f3d16', 11, NULL, 4, 2, 0, 0, 1.2e-05),
	(162621699581476121, 17, 13, 1, 1798772034.565067, 'ok', 4.143714904785156, NULL, 'scripted', 10, 200, NULL, 0, 18, 'f02526333f6ee4f4', 19, NULL, 19, 4, 0, 0, 3.5e-05),
	(162621699581476121, 25, 21, 1, 1798772034.5717533, 'ok', 3.644704818725586, NULL, 'scripted', 10, 200, NULL, 0, 26, 'a5c288be8ab1cafe', 27, NULL, 18, 7, 0, 0, 4.6e-05),
	(162621699581476121, 30, 29, 1, 1798772034.5774312, 'ok', 3.5407543182373047, NULL, 'scripted', 10, 200, 17, 387, 2, 'f02526333f6ee4f4', 19, NULL, 19, 4, 0, 0, 3.5e-05),
	(162621699581476121, 35, 31, 1, 1798772034.58748, 'ok', 4.605293273925781, NULL, 'scripted', 10, 200, NULL, 0, 36, 'c36aaff9b0958cc2', 37, NULL, 22, 2, 0, 0, 3e-05),
	(162621699581476121, 40, 38, 1, 1798772034.5923362, 'ok', 7.308244705200195, NULL, 'scripted', 10, 200, 35, 186, 41, '8a12c64e8308ff02', 42, NULL, 45, 4, 0, 0, 6.1e-05),
	(162621699581476121, 47, 44, 1, 1798772034.6042328, 'ok', 4.2743682861328125, NULL, 'scripted', 49, 200, NULL, 0, 48, 'bc17740376aa228e', 50, NULL, 18, 4, 0, 0, 3.4e-05),
	(162621699581476121, 60, 55, 1, 1798772034.61635, 'ok', 8.425474166870117, NULL, 'scripted', 62, 200, NULL, 0, 61, '3d41aef7be873bed', 63, NULL, 41, 1, 0, 0, 4.5e-05),
	(162621699581476121, 67, 65, 1, 1798772034.6249545, 'ok', 1.7676353454589844, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	(162621699581476121, 70, 69, 1, 1798772034.6313941, 'ok', 3.347158432006836, NULL, 'scripted', 62, 200, 60, 920, 71, 'ac502454f91103cc', 72, NULL, 48, 1, 0, 0, 5.2e-05),
	(162621699581476121, 78, 76, 1, 1798772034.6379347, 'ok', 2.0842552185058594, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	(162621700023077081, 11, 6, 1, 1798772034.6520977, 'ok', 4.563808441162109, NULL, 'scripted', 13, 200, NULL, 0, 12, 'ce45c8c9f6e88729', 14, NULL, 32, 3, 0, 0, 4.4e-05),
	(162621700023077081, 23, 18, 1, 1798772034.6570196, 'ok', 5.531787872314453, NULL, 'scripted', 25, 200, NULL, 0, 24, '6e123ae9ae04b8f3', 26, NULL, 53, 1, 0, 0, 5.7e-05),
	(162621700023077081, 31, 29, 1, 1798772034.6628256, 'ok', 2.084970474243164, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	(162621700023077081, 34, 33, 1, 1798772034.6664073, 'ok', 5.852699279785156, NULL, 'scripted', 25, 200, 23, 531, 35, '85d7eca068071ec6', 36, NULL, 58, 2, 0, 0, 6.6e-05),
	(162621700153405729, 19, 14, 1, 1798772034.6841054, 'ok', 7.660627365112305, NULL, 'scripted', 21, 200, NULL, 0, 20, 'cae4106c94a2ad5b', 22, NULL, 44, 1, 0, 0, 4.8e-05),
	(162621707774893852, 11, 6, 1, 1798772036.5419152, 'ok', 30.038833618164062, NULL, 'scripted', 13, 200, NULL, 0, 12, '84f957d13c0c84df', 14, NULL, 41, 1, 0, 0, 4.5e-05),
	(162621707774893852, 19, 17, 1, 1798772036.5721977, 'ok', 22.997379302978516, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	(162621707774893852, 22, 21, 1, 1798772036.599633, 'ok', 12.894868850708008, NULL, 'scripted', 13, 200, 11, 673, 23, 'f66ce2c94a138f6d', 24, NULL, 48, 1, 0, 0, 5.2e-05),
	(162621707774893852, 27, 26, 1, 1798772036.6127496, 'running', NULL, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	(162621717620445968, 11, 6, 1, 1798772038.879891, 'ok', 23.342132568359375, NULL, 'scripted', 13, 200, NULL, 0, 12, 'ae9853f50e0eabda', 14, NULL, 41, 1, 0, 0, 4.5e-05),
	(162621717620445968, 19, 17, 1, 1798772038.9034863, 'ok', 4.565238952636719, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	(162621717620445968, 22, 21, 1, 1798772038.9116035, 'running', NULL, NULL, 'scripted', 13, NULL, 11, 476, 23, '575b425c0df937fc', NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	(162621718077430856, 11, 6, 1, 1798772038.9758995, 'ok', 11.789560317993164, NULL, 'scripted', 13, 200, NULL, 0, 12, 'd37777a135a3f5f1', 14, NULL, 41, 7, 0, 0, 6.9e-05),
	(162621718282716212, 11, 6, 1, 1798772039.0217497, 'ok', 23.282289505004883, NULL, 'scripted', 13, 200, NULL, 0, 12, 'e46d99eb1b53fa9b', 14, NULL, 42, 1, 0, 0, 4.6e-05),
	(162621718282716212, 19, 17, 1, 1798772039.045464, 'ok', 14.170169830322266, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	(162621718282716212, 22, 21, 1, 1798772039.0669942, 'ok', 16.680002212524414, NULL, 'scripted', 13, 200, 11, 914, 23, '4f796ec8514fd41d', 24, NULL, 49, 1, 0, 0, 5.3e-05),
	(162621718282716212, 30, 28, 1, 1798772039.0845327, 'ok', 10.319948196411133, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	(162621718828394721, 8, 6, 1, 1798772039.143614, 'ok', 5.639076232910156, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	(162621718828394721, 11, 10, 1, 1798772039.1568706, 'ok', 15.153884887695312, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	(162621718828394721, 18, 13, 1, 1798772039.180973, 'ok', 12.318611145019531, NULL, 'scripted', 20, 200, NULL, 0, 19, '57540a5a1236ecef', 22, NULL, 120, 16, 0, 0, 0.000184),
	(162621718828394721, 24, 23, 1, 1798772039.1936054, 'ok', 33.59818458557129, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	(162621719331799915, 8, 6, 1, 1798772039.2667704, 'ok', 21.034717559814453, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	(162621719331799915, 11, 10, 1, 1798772039.2918024, 'ok', 20.732879638671875, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	(162621719331799915, 18, 13, 1, 1798772039.3192449, 'ok', 12.042999267578125, NULL, 'scripted', 20, 200, NULL, 0, 19, '40120d75b140b782', 22, NULL, 151, 1, 0, 0, 0.000155),
	(162621719331799915, 29, 27, 1, 1798772039.3318026, 'ok', 14.593124389648438, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	(162621719331799915, 31, 30, 1, 1798772039.3517342, 'ok', 15.86008071899414, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	(162621719331799915, 37, 32, 1, 1798772039.3796463, 'ok', 10.25390625, NULL, 'scripted', 39, 200, NULL, 0, 38, '86b2d53a9f7de20d', 40, NULL, 172, 1, 0, 0, 0.000176),
	(162621719981386038, 20, 15, 1, 1798772039.435024, 'ok', 7.717370986938477, NULL, 'scripted', 22, 200, NULL, 0, 21, 'd3f5291001bf7b6c', 23, NULL, 42, 3, 0, 0, 5.4e-05),
	(162621719981386038, 31, 27, 1, 1798772039.443077, 'ok', 9.960651397705078, NULL, 'scripted', 33, 200, NULL, 0, 32, 'fd98f60022e89dc1', 34, NULL, 48, 5, 0, 0, 6.8e-05),
	(162621719981386038, 42, 38, 1, 1798772039.4533722, 'ok', 11.153221130371094, NULL, 'scripted', 44, 200, NULL, 0, 43, '7ccfad6ea1b7a5f1', 45, NULL, 73, 11, 0, 0, 0.000117),
	(162621719981386038, 11, 9, 1, 1798772039.4175014, 'ok', 47.850847244262695, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	(162621719981386038, 53, 51, 1, 1798772039.4768224, 'ok', 6.331205368041992, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	(162621719981386038, 60, 58, 1, 1798772039.4895477, 'ok', 9.744882583618164, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	(162621719981386038, 72, 69, 1, 1798772039.510148, 'ok', 17.339706420898438, NULL, 'scripted', 74, 200, NULL, 0, 73, '4eb336f3108014cc', 75, NULL, 4, 2, 0, 0, 1.2e-05),
	(162621719981386038, 68, 66, 1, 1798772039.5035732, 'ok', 30.54070472717285, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	(162621719981386038, 82, 80, 1, 1798772039.5383763, 'ok', 6.737470626831055, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	(162621719981386038, 92, 89, 1, 1798772039.5642936, 'ok', 15.178680419921875, NULL, 'scripted', 94, 200, NULL, 0, 93, '5212dd69e3089866', 95, NULL, 4, 2, 0, 0, 1.2e-05),
	(162621719981386038, 88, 86, 1, 1798772039.556643, 'ok', 31.224966049194336, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	(162621719981386038, 100, 99, 1, 1798772039.5915363, 'ok', 4.033327102661133, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	(162621719981386038, 106, 105, 1, 1798772039.6044176, 'ok', 5.016565322875977, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	(162621720902433424, 16, 12, 1, 1798772039.6425776, 'ok', 8.674860000610352, NULL, 'scripted', 18, 200, NULL, 0, 17, 'ce0eee94ce318e5e', 19, NULL, 27, 4, 0, 0, 4.3e-05),
	(162621720902433424, 11, 9, 1, 1798772039.6364903, 'ok', 19.304752349853516, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	(162621720902433424, 27, 25, 1, 1798772039.660509, 'ok', 5.63812255859375, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	(162621720902433424, 37, 33, 1, 1798772039.6671445, 'ok', 16.286611557006836, NULL, 'scripted', 39, 200, NULL, 0, 38, '96d7747e98b7a251', 40, NULL, 16, 7, 0, 0, 4.4e-05),
	(162621720902433424, 50, 45, 1, 1798772039.6912549, 'ok', 8.209228515625, NULL, 'scripted', 52, 200, NULL, 0, 51, '3d41aef7be873bed', 53, NULL, 41, 1, 0, 0, 4.5e-05),
	(162621720902433424, 57, 55, 1, 1798772039.6997304, 'ok', 3.3233165740966797, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	(162621720902433424, 60, 59, 1, 1798772039.7055948, 'ok', 14.701128005981445, NULL, 'scripted', 52, 200, 50, 920, 61, 'ac502454f91103cc', 62, NULL, 48, 1, 0, 0, 5.2e-05),
	(162621720902433424, 68, 66, 1, 1798772039.7206185, 'ok', 4.470109939575195, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	(162621720902433424, 30, 29, 1, 1798772039.6605873, 'interrupted', 70.66130638122559, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	(162621729747778057, 11, 9, 1, 1798772041.7813299, 'ok', 9.153127670288086, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	(162621729747778057, 18, 16, 1, 1798772041.7958446, 'running', NULL, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	(162621729747778057, 21, 20, 1, 1798772041.795944, 'ok', 6.894588470458984, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	(162621729747778057, 27, 25, 1, 1798772041.8119593, 'ok', 3.545045852661133, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	(162621729747778057, 33, 29, 1, 1798772041.8462062, 'ok', 14.659881591796875, NULL, 'scripted', 35, 200, NULL, 0, 34, 'ad1fe68094c00cb0', 36, NULL, 5, 2, 0, 0, 1.3e-05),
	(162621730371232690, 11, 9, 1, 1798772041.8930573, 'ok', 4.4155120849609375, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	(162621740958924877, 11, 6, 1, 1798772044.489037, 'ok', 41.10407829284668, NULL, 'scripted', 13, 200, NULL, 0, 12, 'b5e8d02ec1f79bc2', 14, NULL, 34, 1, 0, 0, 3.8e-05),
	(162621740958924877, 19, 17, 1, 1798772044.530497, 'ok', 15.098094940185547, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	(162621740958924877, 22, 21, 1, 1798772044.5586715, 'ok', 25.745153427124023, NULL, 'scripted', 13, 200, 11, 687, 23, '1742caa5717b3b3e', 24, NULL, 38, 6, 0, 0, 6.2e-05),
	(162621741900362630, 11, 6, 1, 1798772044.6955338, 'ok', 23.816347122192383, NULL, 'scripted', 13, 200, NULL, 0, 12, '28f9011da459f9b8', 14, NULL, 39, 1, 0, 0, 4.3e-05),
	(162621742455902042, 11, 6, 1, 1798772044.8349967, 'ok', 12.551546096801758, NULL, 'scripted', 13, 200, NULL, 0, 12, '1a3fdba02f768e30', 14, NULL, 36, 1, 0, 0, 4e-05),
	(162621742455902042, 19, 17, 1, 1798772044.8478858, 'ok', 15.193462371826172, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	(162621742455902042, 22, 21, 1, 1798772044.8713398, 'running', NULL, NULL, 'scripted', 13, NULL, 11, 694, 23, '2095c87059b44aed', NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	(162621752060173484, 11, 6, 1, 1798772047.1715376, 'ok', 36.12160682678223, NULL, 'scripted', 13, 200, NULL, 0, 12, 'b5e8d02ec1f79bc2', 14, NULL, 34, 1, 0, 0, 3.8e-05),
	(162621752060173484, 19, 17, 1, 1798772047.2079155, 'ok', 14.123678207397461, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	(162621752060173484, 22, 21, 1, 1798772047.238109, 'ok', 21.837234497070312, NULL, 'scripted', 13, 200, 11, 687, 23, '1742caa5717b3b3e', 24, NULL, 38, 6, 0, 0, 6.2e-05),
	(162621753274011114, 11, 6, 1, 1798772047.4011934, 'ok', 12.644767761230469, NULL, 'scripted', 13, 200, NULL, 0, 12, '28f9011da459f9b8', 14, NULL, 39, 1, 0, 0, 4.3e-05),
	(162621753797920308, 11, 6, 1, 1798772047.5217006, 'ok', 22.25518226623535, NULL, 'scripted', 13, 200, NULL, 0, 12, '1a3fdba02f768e30', 14, NULL, 36, 1, 0, 0, 4e-05),
	(162621753797920308, 19, 17, 1, 1798772047.5464804, 'ok', 11.078119277954102, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	(162621753797920308, 22, 21, 1, 1798772047.564306, 'running', NULL, NULL, 'scripted', 13, NULL, 11, 694, 23, '2095c87059b44aed', NULL, NULL, NULL, NULL, NULL, NULL, NULL);


INSERT INTO _clearcrew VALUES
	(1);


INSERT INTO _findings VALUES
	(162621696114926530, 30, 'orchestration', 'role-mismatch', 'Writer', 'job', '4a38d6e193a995a7', '''Writer'' declined the brief: I only write.', 'Give the team a member for such work, or sharpen the coworkers'' goals.', true),
	(162621696114926530, 75, 'tool', 'tool-arguments', 'manager', 'job', '230c91785b961787', 'delegate did not run. coworker must be one of ''Writer'' and ''Finder'', not ''Nobody''. Correct the arguments.', 'Describe the tool''s arguments more exactly.', true),
	(162621697625096832, 35, 'orchestration', 'role-mismatch', 'Porter', 'reply', '9c1866cc7667982c', '''Porter'' declined the brief: I only carry.', 'Give the team a member for such work, or sharpen the coworkers'' goals.', true),
	(162621697625096832, 36, 'tool', 'tool-error', 'Clerk', 'reply', '8dc14c7b386b5b36', 'courier raised ConnectionError: the courier does not answer (programs.py, line 185)', 'Fix the tool, not the prompt.', true),
	(162621697625096832, 44, 'orchestration', 'absorbed-failure', 'Clerk', 'reply', '0a766f91d449c675', 'the answer was written although ''Porter'' failed: ''Porter'' declined the brief: I only carry.', 'Give the team a member for such work, or sharpen the coworkers'' goals.', true),
	(162621698085248109, 26, 'provider', 'bad-request', 'Clerk', 'reply', '1f175a5cee804585', 'scripted at http://127.0.0.1:37555/v1/chat/completions failed: HTTP 400: the model is away', 'Check the model''s name and settings.', true);


INSERT INTO _memories OVERRIDING SYSTEM VALUE VALUES
	(1, 'e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855', 'fdee430d40bd57deeac186cd9790033d0f06f909a8806e7ce6e717ab7c7d5029', '0b5ecd1b12004f99b02bf4abb6b99121', 'Ada prefers a refund of an order to her card.', '', 'ada', '', '', '', '2027-01-01T02:53:53+00:00'),
	(2, '94f1c801378962d3ce5aafb866e23c9339e792298258abe5494d7c16decba67f', 'fdee430d40bd57deeac186cd9790033d0f06f909a8806e7ce6e717ab7c7d5029', 'cac19c35cbf29bb4', 'Order 17 gets a new vase. [goods are replaced; prefers a refund]', 'regulars', 'ada', 'reply', 'Clerk', 'knowledge_and_memory', '2027-01-01T02:53:59+00:00');


INSERT INTO _messages VALUES
	(162621695512582189, 7, 0, 'system', 8, '[["role","",18],["instructions","",468]]', NULL, NULL),
	(162621695512582189, 7, 1, 'user', 9, '[["instructions","",9],["input","ticket",46],["instructions","",10]]', NULL, NULL),
	(162621695512582189, 7, 2, 'assistant', 13, NULL, NULL, NULL),
	(162621695512582189, 7, 3, 'user', 16, '[["instructions","",163]]', NULL, NULL),
	(162621695512582189, 26, 0, 'system', 27, '[["role","",73]]', NULL, NULL),
	(162621695512582189, 26, 1, 'user', 28, '[["instructions","",11],["input","ticket",46],["instructions","",19],["instructions","",12]]', NULL, NULL),
	(162621695512582189, 7, 4, 'assistant', 19, NULL, NULL, NULL),
	(162621695512582189, 7, 5, 'user', 37, '[["instructions","",21],["context","triage",19],["instructions","",10],["instructions","",62]]', NULL, NULL),
	(162621695512582189, 46, 0, 'system', 47, '[["role","",81]]', NULL, NULL),
	(162621695512582189, 46, 1, 'user', 48, '[["instructions","",11],["input","ticket",46],["instructions","",19],["instructions","",12],["instructions","",23],["context","triage",19],["instructions","",10]]', NULL, NULL),
	(162621695512582189, 54, 0, 'system', 55, '[["role","",81]]', NULL, NULL),
	(162621695512582189, 54, 1, 'user', 56, '[["instructions","",13],["input","ticket",46],["instructions","",19],["instructions","",12],["instructions","",23],["context","triage",19],["instructions","",10]]', NULL, NULL),
	(162621695512582189, 7, 6, 'assistant', 40, NULL, NULL, NULL),
	(162621695512582189, 7, 7, 'user', 66, '[["instructions","",24],["context","technical",8],["instructions","",10],["instructions","",24],["context","billing",21],["instructions","",10],["instructions","",62]]', NULL, NULL),
	(162621695512582189, 46, 2, 'assistant', 61, NULL, NULL, NULL),
	(162621695512582189, 46, 3, 'user', 75, '[["instructions","",82],["instructions","",24],["context","billing",21],["instructions","",10]]', NULL, NULL),
	(162621695512582189, 7, 8, 'assistant', 69, NULL, NULL, NULL),
	(162621695512582189, 7, 9, 'user', 82, '[["instructions","",24],["context","technical",40],["instructions","",10],["instructions","",62]]', NULL, NULL),
	(162621695512582189, 93, 0, 'system', 94, '[["role","",18]]', NULL, NULL),
	(162621695512582189, 93, 1, 'user', 95, '[["instructions","",24],["context","technical",40],["instructions","",10],["instructions","",24],["context","billing",21],["instructions","",10],["instructions","",98]]', NULL, NULL),
	(162621696114926530, 8, 0, 'system', 9, '[["role","",91]]', NULL, NULL),
	(162621696114926530, 8, 1, 'user', 10, '[["instructions","",13],["input","ticket",46],["instructions","",19],["instructions","",12]]', NULL, NULL),
	(162621696114926530, 22, 0, 'system', 23, '[["role","",73]]', NULL, NULL),
	(162621696114926530, 22, 1, 'user', 24, '[["instructions","",42],["instructions","",62],["instructions","",11],["input","ticket",46],["instructions","",10]]', NULL, NULL),
	(162621696114926530, 8, 2, 'assistant', 16, NULL, 'delegate', 14),
	(162621696114926530, 8, 3, 'tool', 32, NULL, NULL, NULL),
	(162621696114926530, 42, 0, 'system', 43, '[["role","",73]]', NULL, NULL),
	(162621696114926530, 42, 1, 'user', 44, '[["instructions","",64],["instructions","",62],["instructions","",11],["input","ticket",46],["instructions","",10]]', NULL, NULL),
	(162621696114926530, 42, 2, 'assistant', 16, NULL, 'look_up', 51),
	(162621696114926530, 42, 3, 'tool', 53, NULL, NULL, NULL),
	(162621696114926530, 8, 4, 'assistant', 16, NULL, 'delegate', 35),
	(162621696114926530, 8, 5, 'tool', 60, NULL, NULL, NULL),
	(162621696114926530, 8, 6, 'assistant', 16, NULL, 'delegate', 35),
	(162621696114926530, 8, 7, 'tool', 67, NULL, NULL, NULL),
	(162621696114926530, 8, 8, 'assistant', 16, NULL, 'delegate', 70),
	(162621696114926530, 8, 9, 'tool', 74, NULL, NULL, NULL),
	(162621696114926530, 85, 0, 'system', 23, '[["role","",73]]', NULL, NULL),
	(162621696114926530, 85, 1, 'user', 86, '[["instructions","",43],["instructions","",62],["instructions","",11],["input","ticket",46],["instructions","",10],["instructions","",19],["context","r2",18],["instructions","",10]]', NULL, NULL),
	(162621696114926530, 8, 10, 'assistant', 16, NULL, 'delegate', 79),
	(162621696114926530, 8, 11, 'tool', 92, NULL, NULL, NULL),
	(162621696625021331, 9, 0, 'system', 10, '[["role","",73]]', NULL, NULL),
	(162621696625021331, 9, 1, 'user', 11, '[["instructions","",14],["instructions","",15],["instructions","",1],["instructions","",19],["instructions","",12],["instructions","",44],["instructions","",105],["instructions","",16],["input","complaints",15],["instructions","",8],["instructions","",16],["input","complaints",16],["instructions","",8],["instructions","",16],["input","complaints",14],["instructions","",8]]', NULL, NULL),
	(162621696625021331, 18, 0, 'system', 10, '[["role","",73]]', NULL, NULL),
	(162621696625021331, 18, 1, 'user', 19, '[["instructions","",14],["instructions","",15],["instructions","",1],["instructions","",19],["instructions","",12],["instructions","",44],["instructions","",105],["instructions","",16],["input","complaints",16],["instructions","",8],["instructions","",45]]', NULL, NULL),
	(162621696625021331, 27, 0, 'system', 10, '[["role","",73]]', NULL, NULL),
	(162621696625021331, 27, 1, 'user', 28, '[["instructions","",14],["instructions","",15],["instructions","",1],["instructions","",19],["instructions","",12],["instructions","",44],["instructions","",105],["instructions","",16],["input","complaints",11],["instructions","",8]]', NULL, NULL),
	(162621696850351483, 8, 0, 'system', 9, '[["role","",71]]', NULL, NULL),
	(162621696850351483, 8, 1, 'user', 10, '[["instructions","",13],["input","ticket",46],["instructions","",19],["instructions","",12]]', NULL, NULL),
	(162621696850351483, 8, 2, 'assistant', 15, NULL, NULL, NULL),
	(162621696850351483, 8, 3, 'user', 21, '[["instructions","",75]]', NULL, NULL),
	(162621696850351483, 33, 0, 'user', 34, '[["instructions","",112],["instructions","",22],["context","reply",6],["instructions","",10]]', NULL, NULL),
	(162621696850351483, 8, 4, 'assistant', 25, NULL, NULL, NULL),
	(162621696850351483, 8, 5, 'user', 40, '[["instructions","",75]]', NULL, NULL),
	(162621696850351483, 51, 0, 'user', 52, '[["instructions","",112],["instructions","",22],["context","reply",26],["instructions","",10]]', NULL, NULL),
	(162621697195390654, 11, 0, 'system', 12, '[["role","",75]]', NULL, NULL),
	(162621697195390654, 11, 1, 'user', 13, '[["input","request",19],["instructions","",19],["instructions","",12]]', NULL, NULL),
	(162621697195390654, 20, 0, 'user', 21, NULL, NULL, NULL),
	(162621697195390654, 29, 0, 'user', 30, NULL, NULL, NULL),
	(162621697195390654, 37, 0, 'user', 38, NULL, NULL, NULL),
	(162621697195390654, 46, 0, 'system', 47, NULL, NULL, NULL),
	(162621697195390654, 46, 1, 'user', 48, NULL, NULL, NULL),
	(162621697195390654, 46, 2, 'assistant', 26, NULL, NULL, NULL),
	(162621697195390654, 46, 3, 'user', 53, '[["instructions","",79]]', NULL, NULL),
	(162621697195390654, 59, 0, 'user', 60, NULL, NULL, NULL),
	(162621697195390654, 70, 0, 'system', 71, '[["role","",75]]', NULL, NULL),
	(162621697195390654, 70, 1, 'user', 72, '[["instructions","",11],["input","ticket",46],["instructions","",19],["instructions","",12]]', NULL, NULL),
	(162621697195390654, 81, 0, 'system', 82, '[["role","",73]]', NULL, NULL),
	(162621697195390654, 81, 1, 'user', 83, '[["instructions","",14],["instructions","",19],["instructions","",12],["instructions","",22],["instructions","",24],["context","summary",15],["instructions","",10]]', NULL, NULL),
	(162621697195390654, 92, 0, 'system', 93, '[["role","",73]]', NULL, NULL),
	(162621697195390654, 92, 1, 'user', 94, '[["instructions","",16],["instructions","",19],["instructions","",12],["instructions","",11],["input","ticket",46],["instructions","",10],["instructions","",24],["context","summary",15],["instructions","",10],["instructions","",21],["context","risk",21],["instructions","",10]]', NULL, NULL),
	(162621697625096832, 8, 0, 'system', 9, '[["role","",71]]', NULL, NULL),
	(162621697625096832, 8, 1, 'user', 10, '[["instructions","",13],["input","ticket",46],["instructions","",19],["instructions","",12]]', NULL, NULL),
	(162621697625096832, 25, 0, 'system', 26, '[["role","",73]]', NULL, NULL),
	(162621697625096832, 25, 1, 'user', 27, '[["instructions","",41],["instructions","",62],["instructions","",11],["input","ticket",46],["instructions","",10]]', NULL, NULL),
	(162621697625096832, 8, 2, 'assistant', 38, NULL, NULL, NULL),
	(162621697625096832, 8, 3, 'tool', 31, NULL, NULL, NULL),
	(162621697625096832, 8, 4, 'tool', 39, NULL, NULL, NULL),
	(162621697791098660, 8, 0, 'system', 9, '[["role","",75]]', NULL, NULL),
	(162621697791098660, 8, 1, 'user', 10, '[["instructions","",18],["instructions","",19],["instructions","",12]]', NULL, NULL),
	(162621697791098660, 20, 0, 'system', 21, '[["role","",71]]', NULL, NULL),
	(162621697791098660, 20, 1, 'user', 22, '[["instructions","",13],["input","ticket",46],["instructions","",19],["instructions","",12],["instructions","",24],["context","summary",15],["instructions","",10]]', NULL, NULL),
	(162621697791098660, 20, 2, 'assistant', 27, NULL, 'send_mail', 30),
	(162621697791098660, 20, 3, 'tool', 32, NULL, NULL, NULL),
	(162621697971843557, 8, 0, 'system', 9, '[["role","",75]]', NULL, NULL),
	(162621697971843557, 8, 1, 'user', 10, '[["instructions","",18],["instructions","",19],["instructions","",12]]', NULL, NULL),
	(162621697971843557, 16, 0, 'system', 17, '[["role","",71]]', NULL, NULL),
	(162621697971843557, 16, 1, 'user', 18, '[["instructions","",13],["input","ticket",8],["instructions","",19],["instructions","",12],["instructions","",24],["context","summary",15],["instructions","",10]]', NULL, NULL),
	(162621697971843557, 16, 2, 'assistant', 23, NULL, 'send_mail', 26),
	(162621697971843557, 16, 3, 'tool', 27, NULL, NULL, NULL),
	(162621698085248109, 8, 0, 'system', 9, '[["role","",71]]', NULL, NULL),
	(162621698085248109, 8, 1, 'user', 10, '[["instructions","",13],["input","ticket",46],["instructions","",19],["instructions","",12]]', NULL, NULL),
	(162621698085248109, 8, 2, 'assistant', 15, NULL, 'send_mail', 18),
	(162621698085248109, 8, 3, 'tool', 20, NULL, NULL, NULL),
	(162621698220260140, 8, 0, 'system', 9, '[["role","",71]]', NULL, NULL),
	(162621698220260140, 8, 1, 'user', 10, '[["instructions","",13],["input","ticket",46],["instructions","",19],["instructions","",12]]', NULL, NULL),
	(162621698220260140, 8, 2, 'assistant', 15, NULL, 'look_up', 18),
	(162621698220260140, 8, 3, 'tool', 20, NULL, NULL, NULL),
	(162621698220260140, 44, 0, 'system', 45, '[["role","",71]]', NULL, NULL),
	(162621698220260140, 44, 1, 'user', 46, '[["instructions","",13],["input","ticket",46],["instructions","",19],["instructions","",12]]', NULL, NULL),
	(162621698220260140, 44, 2, 'assistant', 47, NULL, 'look_up', 48),
	(162621698220260140, 44, 3, 'tool', 49, NULL, NULL, NULL),
	(162621698220260140, 44, 4, 'assistant', 50, NULL, NULL, NULL),
	(162621698220260140, 44, 5, 'tool', 51, NULL, NULL, NULL),
	(162621698220260140, 44, 6, 'tool', 52, NULL, NULL, NULL),
	(162621698433991784, 8, 0, 'system', 9, '[["role","",71]]', NULL, NULL),
	(162621698433991784, 8, 1, 'user', 10, '[["instructions","",13],["input","ticket",46],["instructions","",19],["instructions","",12]]', NULL, NULL),
	(162621698433991784, 8, 2, 'assistant', 15, NULL, 'look_up', 18),
	(162621698433991784, 8, 3, 'tool', 20, NULL, NULL, NULL),
	(162621698730486480, 7, 0, 'system', 8, '[["role","",18],["instructions","",468]]', NULL, NULL),
	(162621698730486480, 7, 1, 'user', 9, '[["instructions","",9],["input","ticket",46],["instructions","",10]]', NULL, NULL),
	(162621698730486480, 20, 0, 'system', 21, '[["role","",73]]', NULL, NULL),
	(162621698730486480, 20, 1, 'user', 22, '[["instructions","",11],["input","ticket",46],["instructions","",19],["instructions","",12]]', NULL, NULL),
	(162621698730486480, 7, 2, 'assistant', 13, NULL, NULL, NULL),
	(162621698730486480, 7, 3, 'user', 31, '[["instructions","",21],["context","triage",19],["instructions","",10],["instructions","",62]]', NULL, NULL),
	(162621698730486480, 40, 0, 'system', 41, '[["role","",81]]', NULL, NULL),
	(162621698730486480, 40, 1, 'user', 42, '[["instructions","",11],["input","ticket",46],["instructions","",19],["instructions","",12],["instructions","",23],["context","triage",19],["instructions","",10]]', NULL, NULL),
	(162621698730486480, 7, 4, 'assistant', 34, NULL, NULL, NULL),
	(162621698730486480, 7, 5, 'user', 50, '[["instructions","",24],["context","technical",8],["instructions","",10],["instructions","",62]]', NULL, NULL),
	(162621698730486480, 60, 0, 'system', 61, '[["role","",81]]', NULL, NULL),
	(162621698730486480, 60, 1, 'user', 62, '[["instructions","",13],["input","ticket",46],["instructions","",19],["instructions","",12],["instructions","",23],["context","triage",19],["instructions","",10],["instructions","",26],["context","technical",8],["instructions","",10]]', NULL, NULL),
	(162621698730486480, 74, 0, 'system', 75, '[["role","",71]]', NULL, NULL),
	(162621698730486480, 74, 1, 'user', 76, '[["instructions","",67],["instructions","",62],["instructions","",11],["input","ticket",46],["instructions","",10]]', NULL, NULL),
	(162621698730486480, 74, 2, 'assistant', 68, NULL, 'look_up', 83),
	(162621698730486480, 74, 3, 'tool', 85, NULL, NULL, NULL),
	(162621699334670266, 8, 0, 'system', 9, '[["role","",71]]', NULL, NULL),
	(162621699334670266, 8, 1, 'user', 10, '[["instructions","",13],["input","ticket",46],["instructions","",19],["instructions","",12]]', NULL, NULL),
	(162621699334670266, 26, 0, 'system', 27, '[["role","",71]]', NULL, NULL),
	(162621699334670266, 26, 1, 'user', 28, '[["instructions","",13],["input","ticket",46],["instructions","",19],["instructions","",12]]', NULL, NULL),
	(162621699334670266, 26, 2, 'assistant', 29, NULL, NULL, NULL),
	(162621699334670266, 26, 3, 'user', 30, '[["instructions","",68]]', NULL, NULL),
	(162621699581476121, 6, 0, 'user', 7, NULL, NULL, NULL),
	(162621699581476121, 15, 0, 'user', 16, NULL, NULL, NULL),
	(162621699581476121, 23, 0, 'user', 24, NULL, NULL, NULL),
	(162621699581476121, 32, 0, 'system', 33, NULL, NULL, NULL),
	(162621699581476121, 32, 1, 'user', 34, NULL, NULL, NULL),
	(162621699581476121, 32, 2, 'assistant', 12, NULL, NULL, NULL),
	(162621699581476121, 32, 3, 'user', 39, '[["instructions","",79]]', NULL, NULL),
	(162621699581476121, 45, 0, 'user', 46, NULL, NULL, NULL),
	(162621699581476121, 57, 0, 'system', 58, '[["role","",71]]', NULL, NULL),
	(162621699581476121, 57, 1, 'user', 59, '[["instructions","",13],["input","ticket",46],["instructions","",19],["instructions","",12]]', NULL, NULL),
	(162621699581476121, 57, 2, 'assistant', 2, NULL, 'look_up', 66),
	(162621699581476121, 57, 3, 'tool', 68, NULL, NULL, NULL),
	(162621700023077081, 8, 0, 'system', 9, '[["role","",75]]', NULL, NULL),
	(162621700023077081, 8, 1, 'user', 10, '[["instructions","",18],["instructions","",19],["instructions","",12]]', NULL, NULL),
	(162621700023077081, 20, 0, 'system', 21, '[["role","",71]]', NULL, NULL),
	(162621700023077081, 20, 1, 'user', 22, '[["instructions","",13],["input","ticket",46],["instructions","",19],["instructions","",12],["instructions","",24],["context","summary",15],["instructions","",10]]', NULL, NULL),
	(162621700023077081, 20, 2, 'assistant', 27, NULL, 'send_mail', 30),
	(162621700023077081, 20, 3, 'tool', 32, NULL, NULL, NULL),
	(162621700153405729, 8, 0, 'system', 9, '[["role","",75]]', NULL, NULL),
	(162621700153405729, 8, 1, 'user', 10, '[["instructions","",18],["instructions","",19],["instructions","",12]]', NULL, NULL),
	(162621700153405729, 16, 0, 'system', 17, '[["role","",71]]', NULL, NULL),
	(162621700153405729, 16, 1, 'user', 18, '[["instructions","",13],["input","ticket",8],["instructions","",19],["instructions","",12],["instructions","",24],["context","summary",15],["instructions","",10]]', NULL, NULL),
	(162621707774893852, 8, 0, 'system', 9, '[["role","",71]]', NULL, NULL),
	(162621707774893852, 8, 1, 'user', 10, '[["instructions","",13],["input","ticket",46],["instructions","",19],["instructions","",12]]', NULL, NULL),
	(162621707774893852, 8, 2, 'assistant', 15, NULL, 'look_up', 18),
	(162621707774893852, 8, 3, 'tool', 20, NULL, NULL, NULL),
	(162621717620445968, 8, 0, 'system', 9, '[["role","",71]]', NULL, NULL),
	(162621717620445968, 8, 1, 'user', 10, '[["instructions","",13],["input","ticket",46],["instructions","",19],["instructions","",12]]', NULL, NULL),
	(162621717620445968, 8, 2, 'assistant', 15, NULL, 'send_mail', 18),
	(162621717620445968, 8, 3, 'tool', 20, NULL, NULL, NULL),
	(162621718077430856, 8, 0, 'system', 9, '[["role","",71]]', NULL, NULL),
	(162621718077430856, 8, 1, 'user', 10, '[["instructions","",13],["input","ticket",46],["instructions","",19],["instructions","",12]]', NULL, NULL),
	(162621718282716212, 8, 0, 'system', 9, '[["role","",71]]', NULL, NULL),
	(162621718282716212, 8, 1, 'user', 10, '[["instructions","",13],["input","ticket",40],["instructions","",19],["instructions","",12]]', NULL, NULL),
	(162621718282716212, 8, 2, 'assistant', 15, NULL, 'look_up', 18),
	(162621718282716212, 8, 3, 'tool', 20, NULL, NULL, NULL),
	(162621718828394721, 15, 0, 'system', 16, '[["role","",71]]', NULL, NULL),
	(162621718828394721, 15, 1, 'user', 17, '[["instructions","",13],["input","ticket",46],["instructions","",19],["instructions","",12],["instructions","",84],["instructions","",28],["context","knowledge: policy",26],["instructions","",13],["instructions","",85],["instructions","",25],["context","memory: a note",45],["instructions","",10]]', NULL, NULL),
	(162621719331799915, 15, 0, 'system', 16, '[["role","",69]]', NULL, NULL),
	(162621719331799915, 15, 1, 'user', 17, '[["instructions","",13],["input","ticket",46],["instructions","",19],["instructions","",12],["instructions","",84],["instructions","",28],["context","knowledge: policy",26],["instructions","",13],["instructions","",85],["instructions","",52],["context","memory: reply in run knowledge_and_memory",64],["instructions","",10],["instructions","",25],["context","memory: a note",45],["instructions","",10]]', NULL, NULL),
	(162621719331799915, 34, 0, 'system', 35, '[["role","",71]]', NULL, NULL),
	(162621719331799915, 34, 1, 'user', 36, '[["instructions","",42],["instructions","",62],["instructions","",11],["input","ticket",46],["instructions","",10],["instructions","",84],["instructions","",28],["context","knowledge: policy",26],["instructions","",13],["instructions","",85],["instructions","",52],["context","memory: reply in run knowledge_and_memory",64],["instructions","",10],["instructions","",25],["context","memory: a note",45],["instructions","",10]]', NULL, NULL),
	(162621719981386038, 17, 0, 'system', 18, '[["role","",75]]', NULL, NULL),
	(162621719981386038, 17, 1, 'user', 19, '[["instructions","",11],["input","ticket",46],["instructions","",19],["instructions","",12]]', NULL, NULL),
	(162621719981386038, 28, 0, 'system', 29, '[["role","",73]]', NULL, NULL),
	(162621719981386038, 28, 1, 'user', 30, '[["instructions","",14],["instructions","",19],["instructions","",12],["instructions","",22],["instructions","",24],["context","summary",15],["instructions","",10]]', NULL, NULL),
	(162621719981386038, 39, 0, 'system', 40, '[["role","",73]]', NULL, NULL),
	(162621719981386038, 39, 1, 'user', 41, '[["instructions","",16],["instructions","",19],["instructions","",12],["instructions","",11],["input","ticket",46],["instructions","",10],["instructions","",24],["context","summary",15],["instructions","",10],["instructions","",21],["context","risk",21],["instructions","",10]]', NULL, NULL),
	(162621719981386038, 70, 0, 'user', 71, NULL, NULL, NULL),
	(162621719981386038, 90, 0, 'user', 91, NULL, NULL, NULL),
	(162621720902433424, 14, 0, 'user', 15, NULL, NULL, NULL),
	(162621720902433424, 35, 0, 'user', 36, NULL, NULL, NULL),
	(162621720902433424, 47, 0, 'system', 48, '[["role","",71]]', NULL, NULL),
	(162621720902433424, 47, 1, 'user', 49, '[["instructions","",13],["input","ticket",46],["instructions","",19],["instructions","",12]]', NULL, NULL),
	(162621720902433424, 47, 2, 'assistant', 5, NULL, 'look_up', 56),
	(162621720902433424, 47, 3, 'tool', 58, NULL, NULL, NULL),
	(162621729747778057, 31, 0, 'user', 32, NULL, NULL, NULL),
	(162621740958924877, 8, 0, 'system', 9, '[["role","",71]]', NULL, NULL),
	(162621740958924877, 8, 1, 'user', 10, '[["instructions","",13],["input","ticket",17],["instructions","",19],["instructions","",12]]', NULL, NULL),
	(162621740958924877, 8, 2, 'assistant', 15, NULL, 'send_mail', 18),
	(162621740958924877, 8, 3, 'tool', 20, NULL, NULL, NULL),
	(162621741900362630, 8, 0, 'system', 9, '[["role","",71]]', NULL, NULL),
	(162621741900362630, 8, 1, 'user', 10, '[["instructions","",13],["input","ticket",37],["instructions","",19],["instructions","",12]]', NULL, NULL),
	(162621742455902042, 8, 0, 'system', 9, '[["role","",71]]', NULL, NULL),
	(162621742455902042, 8, 1, 'user', 10, '[["instructions","",13],["input","ticket",24],["instructions","",19],["instructions","",12]]', NULL, NULL),
	(162621742455902042, 8, 2, 'assistant', 15, NULL, 'send_mail', 18),
	(162621742455902042, 8, 3, 'tool', 20, NULL, NULL, NULL),
	(162621752060173484, 8, 0, 'system', 9, '[["role","",71]]', NULL, NULL),
	(162621752060173484, 8, 1, 'user', 10, '[["instructions","",13],["input","ticket",17],["instructions","",19],["instructions","",12]]', NULL, NULL),
	(162621752060173484, 8, 2, 'assistant', 15, NULL, 'send_mail', 18),
	(162621752060173484, 8, 3, 'tool', 20, NULL, NULL, NULL),
	(162621753274011114, 8, 0, 'system', 9, '[["role","",71]]', NULL, NULL),
	(162621753274011114, 8, 1, 'user', 10, '[["instructions","",13],["input","ticket",37],["instructions","",19],["instructions","",12]]', NULL, NULL),
	(162621753797920308, 8, 0, 'system', 9, '[["role","",71]]', NULL, NULL),
	(162621753797920308, 8, 1, 'user', 10, '[["instructions","",13],["input","ticket",24],["instructions","",19],["instructions","",12]]', NULL, NULL),
	(162621753797920308, 8, 2, 'assistant', 15, NULL, 'send_mail', 18),
	(162621753797920308, 8, 3, 'tool', 20, NULL, NULL, NULL);


INSERT INTO _passages VALUES
	(1, 'Ada prefers a refund of an order to her card.', '''a'':3 ''ada'':1 ''an'':6 ''card'':10 ''her'':9 ''of'':5 ''order'':7 ''prefer'':2 ''refund'':4 ''to'':8', NULL),
	(2, 'Order 17 gets a new vase. [goods are replaced; prefers a refund]', '''17'':2 ''a'':4,11 ''are'':8 ''get'':3 ''good'':7 ''new'':5 ''order'':1 ''prefer'':10 ''refund'':12 ''replac'':9 ''vase'':6', NULL);


INSERT INTO _runs VALUES
	(162621695512582189, 'hierarchical', 'desk', 'ok', 1798772033.57514, 114.36820799997349, '4918aff3385e3641.0', NULL, '{"inputs":1,"outline":2,"digest":"3fea23880cf982ef"}'),
	(162621730371232690, 'flow_persisted', 'Visits', 'ok', 1798772041.8869407, 14.273468999931538, '4918aff3385e3641.24', NULL, '{"inputs":1,"outline":2,"digest":"a51f82fc77dec19f","state_15b0da4321160527":[1798772041.8974214,"ae16f2a301242b52"]}'),
	(162621696114926530, 'delegation', 'crew', 'ok', 1798772033.718698, 97.20749899997827, '4918aff3385e3641.1', NULL, '{"inputs":1,"outline":2,"digest":"9bafda7f6da8907f"}'),
	(162621718828394721, 'knowledge_and_memory', 'regulars', 'ok', 1798772039.1347399, 92.75806100004047, '4918aff3385e3641.20', NULL, '{"inputs":1,"outline":2,"digest":"50065b27b21477e1"}'),
	(162621696625021331, 'batches', 'crew', 'ok', 1798772033.8401167, 40.21081399991999, '4918aff3385e3641.2', NULL, '{"inputs":1,"outline":2,"digest":"fd279fe45712c2ac"}'),
	(162621696850351483, 'guardrails', 'crew', 'ok', 1798772033.8941393, 66.72162500001377, '4918aff3385e3641.3', NULL, '{"inputs":1,"outline":2,"digest":"0877c23aca093799"}'),
	(162621699334670266, 'human_input', 'crew', 'paused', 1798772034.4863577, 21.598843999868222, '4918aff3385e3641.14', 'Is this output of ''reply'' right?
  Answer with `clearcrew resolve human_input` and --approve or --deny, then resume the run.', '{"inputs":1,"outline":2,"digest":"0877c23aca093799","resumed":1798772034.5298047}'),
	(162621697195390654, 'plain_code', 'job', 'ok', 1798772033.9765186, 92.00529299994287, '4918aff3385e3641.4', NULL, '{"inputs":1,"outline":2,"digest":"96eb9b58aa95fd9b"}'),
	(162621697625096832, 'degraded', 'crew', 'degraded', 1798772034.0788713, 21.499072999972668, '4918aff3385e3641.5', NULL, '{"inputs":1,"outline":2,"digest":"a0d1e7ad1fa4abb2"}'),
	(162621697791098660, 'before_rerun', 'crew', 'ok', 1798772034.1189578, 29.320295000047736, '4918aff3385e3641.6', NULL, '{"inputs":1,"outline":2,"digest":"d518223089e328e3"}'),
	(162621699581476121, 'typed_calls_then_pause', 'job', 'paused', 1798772034.5457096, 89.97945399994478, '4918aff3385e3641.15', 'May Clerk call refund?
  Answer with `clearcrew resolve typed_calls_then_pause` and --approve or --deny, then resume the run.', '{"inputs":1,"outline":2,"digest":"96eb9b58aa95fd9b"}'),
	(162621697971843557, 'c77172fb44707b07', 'crew', 'ok', 1798772034.1617293, 17.1572979999155, '4918aff3385e3641.7', NULL, '{"parent":"before_rerun","from":"reply","repeat_effects":false,"inputs":1,"outline":2,"digest":"8faaa9a814ba9bbe"}'),
	(162621698085248109, 'outage', 'crew', 'failed', 1798772034.1884375, 20.221286000037253, '4918aff3385e3641.8', 'provider/bad-request in task ''reply'': scripted at http://127.0.0.1:37555/v1/chat/completions failed: HTTP 400: the model is away
  Check the model''s name and settings.', '{"inputs":1,"outline":2,"digest":"a15b9ac739f4c91b"}'),
	(162621719331799915, 'approval_with_memory', 'regulars', 'paused', 1798772039.254373, 125.19361499994375, '4918aff3385e3641.21', 'May Clerk call refund?
  Answer with `clearcrew resolve approval_with_memory` and --approve or --deny, then resume the run.', '{"inputs":1,"outline":2,"digest":"f6c01e854d5ae1f4"}'),
	(162621700023077081, 'before_unfinished_rerun', 'crew', 'ok', 1798772034.6500247, 20.606937000025027, '4918aff3385e3641.16', NULL, '{"inputs":1,"outline":2,"digest":"d518223089e328e3"}'),
	(162621700153405729, '0bc4d89696b7f952', 'crew', 'paused', 1798772034.68193, 9.715875000097185, '4918aff3385e3641.17', 'send_mail may have had its effect in run before_unfinished_rerun. Run it again?
  Answer with `clearcrew resolve 0bc4d89696b7f952` and --approve or --deny, then resume the run.', '{"parent":"before_unfinished_rerun","from":"reply","repeat_effects":false,"inputs":1,"outline":2,"digest":"8faaa9a814ba9bbe"}'),
	(162621698220260140, 'approval_after_denial', 'crew', 'paused', 1798772034.2203748, 30.834646999892357, '4918aff3385e3641.10', 'May Clerk call refund?
  Answer with `clearcrew resolve approval_after_denial` and --approve or --deny, then resume the run.', '{"inputs":1,"outline":2,"digest":"debc7e2e2b491b22","resumed":1798772034.258268}'),
	(162621707774893852, 'killed_in_tool', 'crew', 'running', 1798772036.4981039, NULL, '22700803603848fe.0', NULL, '{"inputs":1,"outline":2,"digest":"e20e043e3c3a94aa"}'),
	(162621698433991784, 'approval_already_answered', 'crew', 'paused', 1798772034.2716355, 34.340163000024404, NULL, 'May Clerk call refund?
  Answer with `clearcrew resolve approval_already_answered` and --approve or --deny, then resume the run.', '{"inputs":1,"outline":2,"digest":"debc7e2e2b491b22"}'),
	(162621698730486480, 'approval_in_delegation', 'desk', 'paused', 1798772034.3429024, 124.79260800000702, '4918aff3385e3641.12', 'May Clerk call refund?
  Answer with `clearcrew resolve approval_in_delegation` and --approve or --deny, then resume the run.', '{"inputs":1,"outline":2,"digest":"3fea23880cf982ef"}'),
	(162621742455902042, 'aa6e20af5037a40c44172e493d9a4df8', 'counter', 'running', 1798772044.8298995, NULL, '121aeacffbdfb568.2', NULL, '{"queue":"counter","submitted":"5787e882f9ac36a8","inputs":1,"target":"upgrade.programs:named_crew","folder":"/","outline":2,"digest":"5b141e629e69a094"}'),
	(162621717620445968, 'killed_in_model_call', 'crew', 'running', 1798772038.8463655, NULL, '1b94261404fdf61d.0', NULL, '{"inputs":1,"outline":2,"digest":"a15b9ac739f4c91b"}'),
	(162621719981386038, 'flow', 'Drafting', 'ok', 1798772039.4094448, 203.0860230000826, '4918aff3385e3641.22', NULL, '{"inputs":1,"outline":2,"digest":"7a7cc6bd39a2c4cd"}'),
	(162621718077430856, 'redacted_result', 'crew', 'ok', 1798772038.9553916, 14.577475000010054, '4918aff3385e3641.18', NULL, '{"inputs":1,"outline":2,"digest":"0877c23aca093799"}'),
	(162621718282716212, 'redacted_approval', 'crew', 'paused', 1798772039.0047898, 82.11975599999732, '4918aff3385e3641.19', 'May Clerk call refund?
  Answer with `clearcrew resolve redacted_approval` and --approve or --deny, then resume the run.', '{"inputs":1,"outline":2,"digest":"e31be493d1fc72e9"}'),
	(162621741900362630, 'fea4d8682cf4cb3ddf0d6c00d5f02572', 'counter', 'paused', 1798772044.6918426, 27.97132600005625, '121aeacffbdfb568.1', 'May Clerk call refund?
  Answer with `clearcrew resolve fea4d8682cf4cb3ddf0d6c00d5f02572` and --approve or --deny.', '{"queue":"counter","submitted":"50bfbd79bbd06fef","inputs":1,"target":"upgrade.programs:named_crew","folder":"/","outline":2,"digest":"17655bb20ad6d41b"}'),
	(162621720902433424, 'flow_paused', 'Handling', 'paused', 1798772039.6282, 98.61034100003963, '4918aff3385e3641.23', 'May Clerk call refund?
  Answer with `clearcrew resolve flow_paused` and --approve or --deny, then resume the run.', '{"inputs":1,"outline":2,"digest":"8bf59ad115b49d08"}'),
	(162621729747778057, 'flow_half_done', 'Counting', 'running', 1798772041.73769, NULL, 'a9d7bc2ed0941f6a.0', NULL, '{"inputs":1,"outline":2,"digest":"c5ee715b5fd62f70"}'),
	(162621740958924877, 'ede12b35606c930427541a2ae4486db0', 'counter', 'ok', 1798772044.4881158, 96.8483770000148, '121aeacffbdfb568.0', NULL, '{"queue":"counter","submitted":"00ef4207369f6ead","inputs":1,"target":"upgrade.programs:named_crew","folder":"/","outline":2,"digest":"16da444ddc206f98"}'),
	(162621742999364793, 'ba331041e39e2c546b931e5c0aa28adb', 'counter', 'queued', 1798772044.8964224, NULL, NULL, NULL, '{"queue":"counter","submitted":"c3e46a8b5af7a796","inputs":1}'),
	(162621752060173484, '1d113e03b0f4fe92a962b7716e9ead38', 'crew', 'ok', 1798772047.166956, 95.76210299997001, '024b69d871df553a.0', NULL, '{"queue":"upgrade.programs:nameless_crew","submitted":"00ef4207369f6ead","inputs":1,"target":"upgrade.programs:nameless_crew","folder":"/","outline":2,"digest":"16da444ddc206f98"}'),
	(162621753274011114, '83c84abec3529abd9d9a0394d8897d67', 'crew', 'paused', 1798772047.400731, 13.645153999959803, '024b69d871df553a.1', 'May Clerk call refund?
  Answer with `clearcrew resolve 83c84abec3529abd9d9a0394d8897d67` and --approve or --deny.', '{"queue":"upgrade.programs:nameless_crew","submitted":"50bfbd79bbd06fef","inputs":1,"target":"upgrade.programs:nameless_crew","folder":"/","outline":2,"digest":"17655bb20ad6d41b"}'),
	(162621753797920308, 'ce1c65da0c3d85c899a012c6b30756b8', 'crew', 'running', 1798772047.5212889, NULL, '024b69d871df553a.2', NULL, '{"queue":"upgrade.programs:nameless_crew","submitted":"5787e882f9ac36a8","inputs":1,"target":"upgrade.programs:nameless_crew","folder":"/","outline":2,"digest":"5b141e629e69a094"}'),
	(162621754345410252, '5de35960ca373c80d3e80a9e67d13616', 'crew', 'queued', 1798772047.60212, NULL, NULL, NULL, '{"queue":"upgrade.programs:nameless_crew","submitted":"c3e46a8b5af7a796","inputs":1}');


INSERT INTO _spans VALUES
	(162621695512582189, 5, '2b54a87816c5311e', 'c8ff6e1d270ddb96', 'decision:1/turn:1', 'call', 'scripted', 'manager', NULL, 0, 1798772033.578519, 'ok', 21.295785903930664, NULL, 'asked again: the decision names the unknown task ''shipping''; the tasks are ''triage'', ''technical'', ''billing'' and ''sales''', '64d22ac003289da1', 6, 13, NULL, 1, 'decision', 7, 2),
	(162621695512582189, 15, '1203a6d1d4dbe313', 'c8ff6e1d270ddb96', 'decision:1/turn:2', 'call', 'scripted', 'manager', NULL, 0, 1798772033.599949, 'ok', 15.218973159790039, NULL, NULL, '3ca214bad8ae3e0c', 6, 19, NULL, 2, 'correction', 7, 4),
	(162621695512582189, 4, 'c8ff6e1d270ddb96', '5591c61073315e0a', 'decision:1', 'decision', 'run triage, then review', 'manager', NULL, 0, 1798772033.5784738, 'ok', 36.863088607788086, NULL, 'as scripted', NULL, NULL, 21, NULL, NULL, NULL, NULL, NULL),
	(162621695512582189, 24, 'c482d2bce0793c43', '4ec5cc58c44775f3', 'task:triage/turn:1', 'call', 'scripted', 'Sorter', 'triage', 0, 1798772033.6155612, 'ok', 11.568069458007812, NULL, NULL, 'ea19f98d35920a09', 25, 33, NULL, 1, 'work', 26, 2),
	(162621695512582189, 22, '4ec5cc58c44775f3', '5591c61073315e0a', 'task:triage', 'task', 'triage', 'Sorter', 'triage', 0, 1798772033.6154056, 'ok', 11.834383010864258, NULL, NULL, NULL, 23, 33, NULL, NULL, NULL, NULL, NULL),
	(162621695512582189, 35, 'a96fd0a31dadf8ac', '67f2e2988a007ad8', 'decision:2/turn:1', 'call', 'scripted', 'manager', NULL, 0, 1798772033.6273577, 'ok', 9.40847396850586, NULL, NULL, '993d6b647c07e2e2', 36, 40, NULL, 3, 'decision', 7, 6),
	(162621695512582189, 34, '67f2e2988a007ad8', '5591c61073315e0a', 'decision:2', 'decision', 'run technical, billing, then finish', 'manager', NULL, 0, 1798772033.6273339, 'ok', 9.58871841430664, NULL, 'as scripted', NULL, NULL, 42, NULL, NULL, NULL, NULL, NULL),
	(162621695512582189, 45, 'f897393e60941744', 'eaa5cefab878d916', 'task:technical/turn:1', 'call', 'scripted', 'Technician', 'technical', 0, 1798772033.6372125, 'ok', 8.535385131835938, NULL, NULL, '8fb0b05e958de8aa', 25, 61, NULL, 1, 'work', 46, 2),
	(162621695512582189, 43, 'eaa5cefab878d916', '5591c61073315e0a', 'task:technical', 'task', 'technical', 'Technician', 'technical', 0, 1798772033.6370587, 'ok', 8.789539337158203, NULL, NULL, NULL, 44, 61, NULL, NULL, NULL, NULL, NULL),
	(162621695512582189, 53, '1696f0e28d7dc5ca', '83b5964a7324e4cd', 'task:billing/turn:1', 'call', 'scripted', 'Accountant', 'billing', 0, 1798772033.6374762, 'ok', 10.804414749145508, NULL, NULL, 'b7df9371d85e10f3', 25, 63, NULL, 1, 'work', 54, 2),
	(162621695512582189, 52, '83b5964a7324e4cd', '5591c61073315e0a', 'task:billing', 'task', 'billing', 'Accountant', 'billing', 0, 1798772033.6373935, 'ok', 10.979175567626953, NULL, NULL, NULL, 44, 63, NULL, NULL, NULL, NULL, NULL),
	(162621695512582189, 65, 'ff791b89c6e5a271', 'd2e280fa2e35e3a5', 'decision:3/turn:1', 'call', 'scripted', 'manager', NULL, 0, 1798772033.6530075, 'ok', 7.501125335693359, NULL, NULL, 'e2fc53e82b577cfe', 36, 69, NULL, 4, 'decision', 7, 8),
	(162621695512582189, 64, 'd2e280fa2e35e3a5', '5591c61073315e0a', 'decision:3', 'decision', 'run technical, then review', 'manager', NULL, 0, 1798772033.6529884, 'ok', 7.64155387878418, NULL, 'as scripted', NULL, NULL, 71, NULL, NULL, NULL, NULL, NULL),
	(162621695512582189, 74, '8990fef5f3b776a9', '7d9958b739aa0eb5', 'task:technical#3/turn:1', 'call', 'scripted', 'Technician', 'technical', 0, 1798772033.6607602, 'ok', 14.943361282348633, NULL, NULL, 'ba28cb543ae9f3b2', 25, 79, NULL, 2, 'work', 46, 4),
	(162621695512582189, 72, '7d9958b739aa0eb5', '5591c61073315e0a', 'task:technical#3', 'task', 'technical', 'Technician', 'technical', 0, 1798772033.6606877, 'ok', 15.118598937988281, NULL, 'sent back: Offer a replacement.', NULL, 73, 79, NULL, NULL, NULL, NULL, NULL),
	(162621695512582189, 81, '802900351f4380b3', '6ada25a5a79bba5a', 'decision:4/turn:1', 'call', 'scripted', 'manager', NULL, 0, 1798772033.6758935, 'ok', 11.40904426574707, NULL, NULL, 'd8eaa1facd4ffc27', 36, 85, NULL, 5, 'decision', 7, 10),
	(162621695512582189, 80, '6ada25a5a79bba5a', '5591c61073315e0a', 'decision:4', 'decision', 'run nothing, then finish with technical, billing', 'manager', NULL, 0, 1798772033.6758804, 'ok', 11.565923690795898, NULL, 'as scripted', NULL, NULL, 87, NULL, NULL, NULL, NULL, NULL),
	(162621695512582189, 88, '823a570bf5a0301c', '5591c61073315e0a', 'skip:sales', 'task', 'sales', NULL, 'sales', 0, 1798772033.6874998, 'skipped', 0.007867813110351562, NULL, 'not chosen', NULL, NULL, 89, NULL, NULL, NULL, NULL, NULL),
	(162621695512582189, 92, '8c2bfb457a203c38', 'b0ae7612750f5338', 'merge/turn:1', 'call', 'scripted', 'manager', NULL, 0, 1798772033.687616, 'ok', 4.6520233154296875, NULL, NULL, 'faa488e4d7f4a009', 25, 98, NULL, 6, 'merge', 93, 2),
	(162621695512582189, 90, 'b0ae7612750f5338', '5591c61073315e0a', 'merge', 'merge', 'merge technical, billing', 'manager', NULL, 0, 1798772033.6875472, 'ok', 4.752874374389648, NULL, NULL, NULL, 91, 98, NULL, NULL, NULL, NULL, NULL),
	(162621695512582189, 3, '5591c61073315e0a', NULL, '', 'run', 'desk', NULL, NULL, 0, 1798772033.5781045, 'ok', 114.2723560333252, NULL, NULL, NULL, 1, 98, NULL, NULL, NULL, NULL, NULL),
	(162621696114926530, 6, 'c0e3188caa5c570f', '4ae2e0e73f2a5b38', 'task:job/turn:1', 'call', 'scripted', 'manager', 'job', 0, 1798772033.7273667, 'ok', 8.167028427124023, NULL, NULL, '4ff0fdb1ace1b996', 7, 16, 17, 1, 'work', 8, 2),
	(162621696114926530, 20, '06f64c519082ddf2', '4a38d6e193a995a7', 'task:job/turn:1/tool:0/turn:1', 'call', 'scripted', 'Writer', 'job', 1, 1798772033.73589, 'ok', 7.395505905151367, NULL, NULL, '6560e433b0db094e', 21, 29, NULL, 1, 'work', 22, 2),
	(162621696114926530, 18, '4a38d6e193a995a7', '4ae2e0e73f2a5b38', 'task:job/turn:1/tool:0', 'delegation', 'Writer', 'Writer', 'job', 1, 1798772033.7357738, 'failed', 7.586240768432617, 'orchestration', 'Find the parcel Expected output: One line', NULL, 19, NULL, NULL, NULL, NULL, NULL, NULL),
	(162621696114926530, 31, 'c35ac11ca73a8a09', '4ae2e0e73f2a5b38', 'task:job/turn:2', 'call', 'scripted', 'manager', 'job', 0, 1798772033.7434168, 'ok', 8.325576782226562, NULL, NULL, '9f1f78691205f92d', 7, 16, 37, 2, 'work', 8, 4),
	(162621696114926530, 40, '081256b44fc2eb21', '4dbd7f8aada6d000', 'task:job/turn:2/tool:0/turn:1', 'call', 'scripted', 'Finder', 'job', 1, 1798772033.7520523, 'ok', 12.096405029296875, NULL, NULL, '5bf3856edb069720', 41, 16, 49, 1, 'work', 42, 2),
	(162621696114926530, 50, '467eb33399c48fec', '4dbd7f8aada6d000', 'task:job/turn:2/tool:0/turn:1/tool:0', 'tool', 'look_up', 'Finder', 'job', 1, 1798772033.7642813, 'ok', 3.037691116333008, NULL, NULL, 'bff70414ebc5fde4', 51, 53, NULL, NULL, NULL, NULL, NULL),
	(162621696114926530, 54, '38237b6a9e043e51', '4dbd7f8aada6d000', 'task:job/turn:2/tool:0/turn:2', 'call', 'scripted', 'Finder', 'job', 1, 1798772033.7710807, 'ok', 8.545398712158203, NULL, NULL, '76155720752a20be', 41, 58, NULL, 2, 'work', 42, 4),
	(162621696114926530, 38, '4dbd7f8aada6d000', '4ae2e0e73f2a5b38', 'task:job/turn:2/tool:0', 'delegation', 'Finder', 'Finder', 'job', 1, 1798772033.7519064, 'ok', 27.763843536376953, NULL, 'Find the parcel Expected output: One line Leave alone: The bill', NULL, 39, 58, NULL, NULL, NULL, NULL, NULL),
	(162621696114926530, 59, '602fefd0e47b9e07', '4ae2e0e73f2a5b38', 'task:job/turn:3', 'call', 'scripted', 'manager', 'job', 0, 1798772033.7798111, 'ok', 11.339426040649414, NULL, NULL, '216ef7d8009bc6f4', 7, 16, 64, 3, 'work', 8, 6),
	(162621696114926530, 65, '33115ed5ef39cc7e', '4ae2e0e73f2a5b38', 'task:job/turn:3/tool:0', 'delegation', 'Finder', 'Finder', 'job', 1, 1798772033.7913177, 'ok', 0.042438507080078125, NULL, 'Find the parcel Expected output: One line Leave alone: The bill; asked before, so r2 stands', NULL, 39, 58, NULL, NULL, NULL, NULL, NULL),
	(162621696114926530, 66, '719ed45a659827ad', '4ae2e0e73f2a5b38', 'task:job/turn:4', 'call', 'scripted', 'manager', 'job', 0, 1798772033.7913818, 'ok', 7.648468017578125, NULL, NULL, 'd0afb1329220c89b', 7, 16, 72, 4, 'work', 8, 8),
	(162621696114926530, 73, '230c91785b961787', '4ae2e0e73f2a5b38', 'task:job/turn:4/tool:0', 'tool', 'delegate', 'manager', 'job', 0, 1798772033.799137, 'failed', 0.028848648071289062, 'tool', NULL, NULL, 70, 74, NULL, NULL, NULL, NULL, NULL),
	(162621696114926530, 4, '4ae2e0e73f2a5b38', '53a5178d46b55ad2', 'task:job', 'task', 'job', 'manager', 'job', 0, 1798772033.727183, 'ok', 96.954345703125, NULL, NULL, NULL, 5, 96, NULL, NULL, NULL, NULL, NULL),
	(162621696114926530, 76, '6833e89304d28c87', '4ae2e0e73f2a5b38', 'task:job/turn:5', 'call', 'scripted', 'manager', 'job', 0, 1798772033.79919, 'ok', 5.032062530517578, NULL, NULL, '78e913b03f77da21', 7, 16, 81, 5, 'work', 8, 10),
	(162621696114926530, 84, 'c91d4e9da5889205', 'd27a9520492acd7b', 'task:job/turn:5/tool:0/turn:1', 'call', 'scripted', 'Writer', 'job', 1, 1798772033.8044775, 'ok', 8.784770965576172, NULL, NULL, '057f468b2d373250', 21, 90, NULL, 2, 'work', 85, 2),
	(162621696114926530, 82, 'd27a9520492acd7b', '4ae2e0e73f2a5b38', 'task:job/turn:5/tool:0', 'delegation', 'Writer', 'Writer', 'job', 1, 1798772033.8043635, 'ok', 8.935928344726562, NULL, 'Write the letter Expected output: One line', NULL, 83, 90, NULL, NULL, NULL, NULL, NULL),
	(162621696114926530, 91, 'c35a62fe066ee132', '4ae2e0e73f2a5b38', 'task:job/turn:6', 'call', 'scripted', 'manager', 'job', 0, 1798772033.8133483, 'ok', 10.62321662902832, NULL, NULL, '66f423f8bd5986a8', 7, 96, NULL, 6, 'work', 8, 12),
	(162621696114926530, 3, '53a5178d46b55ad2', NULL, '', 'run', 'crew', NULL, NULL, 0, 1798772033.727075, 'ok', 97.137451171875, NULL, NULL, NULL, 1, 96, NULL, NULL, NULL, NULL, NULL),
	(162621696625021331, 7, 'fe72e8e192277dd1', '453aeabfa0175ee4', 'task:labels/batch:0/turn:1', 'call', 'scripted', 'Sorter', 'labels', 0, 1798772033.8480582, 'ok', 9.283304214477539, NULL, NULL, 'd8ac9898a9f52083', 8, 15, NULL, 1, 'work', 9, 2),
	(162621696850351483, 49, 'f0532ddb66864f3f', 'ed0b7d89ef9b99cf', 'task:reply/guardrail:3.1', 'guardrail', 'guardrail', 'Clerk', 'reply', 0, 1798772033.9591148, 'ok', 6.193399429321289, NULL, NULL, NULL, NULL, 56, NULL, NULL, NULL, NULL, NULL),
	(162621696625021331, 17, '398296f07561f5eb', '453aeabfa0175ee4', 'task:labels/batch:0/try:2/turn:1', 'call', 'scripted', 'Sorter', 'labels', 0, 1798772033.8576803, 'ok', 13.7481689453125, NULL, NULL, '60804d7a51bfdcba', 8, 22, NULL, 2, 'correction', 18, 2),
	(162621696625021331, 6, '453aeabfa0175ee4', '27fc792cbbed6d02', 'task:labels/batch:0', 'batch', 'batch 0: items 0 to 2', 'Sorter', 'labels', 0, 1798772033.847981, 'ok', 23.628711700439453, NULL, 'asked again for the items with ids 1', NULL, NULL, 24, NULL, NULL, NULL, NULL, NULL),
	(162621696625021331, 26, '5558dbc5b35ceb20', 'c502d2480e4a77c1', 'task:labels/batch:1/turn:1', 'call', 'scripted', 'Sorter', 'labels', 0, 1798772033.8717172, 'ok', 4.413843154907227, NULL, NULL, '7a87365b5cab95db', 8, 31, NULL, 3, 'work', 27, 2),
	(162621696625021331, 25, 'c502d2480e4a77c1', '27fc792cbbed6d02', 'task:labels/batch:1', 'batch', 'batch 1: item 3', 'Sorter', 'labels', 0, 1798772033.871633, 'ok', 4.66465950012207, NULL, NULL, NULL, NULL, 24, NULL, NULL, NULL, NULL, NULL),
	(162621696625021331, 4, '27fc792cbbed6d02', '71393133eaac2491', 'task:labels', 'task', 'labels', 'Sorter', 'labels', 0, 1798772033.8470993, 'ok', 29.331207275390625, NULL, NULL, NULL, 5, 33, NULL, NULL, NULL, NULL, NULL),
	(162621696625021331, 36, '46b39cf1221c812d', 'bd04800269bdfe95', 'task:damaged/code', 'code', 'damaged', NULL, 'damaged', 0, 1798772033.876477, 'ok', 6.940364837646484, NULL, NULL, 'b20dae46bd2a0e2f', 37, 39, NULL, NULL, NULL, NULL, NULL),
	(162621696625021331, 34, 'bd04800269bdfe95', '71393133eaac2491', 'task:damaged', 'task', 'damaged', NULL, 'damaged', 0, 1798772033.8764503, 'ok', 10.670185089111328, NULL, NULL, NULL, 35, 39, NULL, NULL, NULL, NULL, NULL),
	(162621696625021331, 3, '71393133eaac2491', NULL, '', 'run', 'crew', NULL, NULL, 0, 1798772033.8470223, 'ok', 40.140390396118164, NULL, NULL, NULL, 1, 39, NULL, NULL, NULL, NULL, NULL),
	(162621696850351483, 16, 'cd0f106ffa468777', 'ed0b7d89ef9b99cf', 'task:reply/guardrail:1.0', 'guardrail', 'is_polite', 'Clerk', 'reply', 0, 1798772033.908717, 'ok', 6.676197052001953, NULL, NULL, '8ae55c272c26ccec', 17, 19, NULL, NULL, NULL, NULL, NULL),
	(162621696850351483, 6, 'fb67c3b3f0c20ef9', 'ed0b7d89ef9b99cf', 'task:reply/turn:1', 'call', 'scripted', 'Clerk', 'reply', 0, 1798772033.8989146, 'ok', 9.724855422973633, NULL, 'asked again: is_polite rejected it: Apologise first.', '0b3f65f9356edd7b', 7, 15, NULL, 1, 'work', 8, 2),
	(162621696850351483, 26, 'ae459292accc7e23', 'ed0b7d89ef9b99cf', 'task:reply/guardrail:2.0', 'guardrail', 'is_polite', 'Clerk', 'reply', 0, 1798772033.92817, 'ok', 3.139019012451172, NULL, NULL, '2887fd8943dd226f', 27, 29, NULL, NULL, NULL, NULL, NULL),
	(162621696850351483, 31, '42024fe85f09eac5', '209e05583f92ed06', 'task:reply/guardrail:2.1/turn:1', 'call', 'scripted', 'Clerk', 'reply', 0, 1798772033.9358585, 'ok', 7.155656814575195, NULL, NULL, '4307be0361cd4a47', 32, 38, NULL, 3, 'guardrail', 33, 1),
	(162621696850351483, 30, '209e05583f92ed06', 'ed0b7d89ef9b99cf', 'task:reply/guardrail:2.1', 'guardrail', 'guardrail', 'Clerk', 'reply', 0, 1798772033.9350665, 'ok', 8.152246475219727, NULL, NULL, NULL, NULL, 38, NULL, NULL, NULL, NULL, NULL),
	(162621696850351483, 20, '9bee0fd4ef56c12e', 'ed0b7d89ef9b99cf', 'task:reply/turn:2', 'call', 'scripted', 'Clerk', 'reply', 0, 1798772033.9229362, 'ok', 5.162715911865234, NULL, 'asked again: guardrail rejected it: It names no day.', '2d805cea476b614b', 7, 25, NULL, 2, 'correction', 8, 4),
	(162621696850351483, 39, '9a43acc5de91baf1', 'ed0b7d89ef9b99cf', 'task:reply/turn:3', 'call', 'scripted', 'Clerk', 'reply', 0, 1798772033.9432836, 'ok', 4.859209060668945, NULL, NULL, 'acd82b007eb62a5f', 7, 44, NULL, 4, 'correction', 8, 6),
	(162621696850351483, 45, 'c55a2d69675877e4', 'ed0b7d89ef9b99cf', 'task:reply/guardrail:3.0', 'guardrail', 'is_polite', 'Clerk', 'reply', 0, 1798772033.948214, 'ok', 5.701303482055664, NULL, NULL, '53a3075dc00cd824', 46, 48, NULL, NULL, NULL, NULL, NULL),
	(162621696850351483, 50, '9e0f32f6c3308b67', 'f0532ddb66864f3f', 'task:reply/guardrail:3.1/turn:1', 'call', 'scripted', 'Clerk', 'reply', 0, 1798772033.959204, 'ok', 6.016969680786133, NULL, NULL, '6f01487e4de5ab4e', 32, 56, NULL, 5, 'guardrail', 51, 1),
	(162621696850351483, 4, 'ed0b7d89ef9b99cf', 'acaa0bf852702fa7', 'task:reply', 'task', 'reply', 'Clerk', 'reply', 0, 1798772033.898796, 'ok', 66.55406951904297, NULL, NULL, NULL, 5, 44, NULL, NULL, NULL, NULL, NULL),
	(162621696850351483, 3, 'acaa0bf852702fa7', NULL, '', 'run', 'crew', NULL, NULL, 0, 1798772033.8987265, 'ok', 66.65873527526855, NULL, NULL, NULL, 1, 44, NULL, NULL, NULL, NULL, NULL),
	(162621697195390654, 9, '2b420aa6923dc006', 'dd4b981dc575c72d', 'record:7c918b9f1008f8e4.1/crew:14b90a6056a7b246.1/task:greeter/turn:1', 'call', 'scripted', 'Greeter', 'greeter', 0, 1798772033.9823124, 'ok', 9.970426559448242, NULL, NULL, '3e15c8d880322dd3', 10, 18, NULL, 1, 'work', 11, 2),
	(162621697195390654, 7, 'dd4b981dc575c72d', 'a3968dac768c4c2f', 'record:7c918b9f1008f8e4.1/crew:14b90a6056a7b246.1/task:greeter', 'task', 'greeter', 'Greeter', 'greeter', 0, 1798772033.982216, 'ok', 10.143518447875977, NULL, NULL, NULL, 8, 18, NULL, NULL, NULL, NULL, NULL),
	(162621697195390654, 5, 'a3968dac768c4c2f', '5632ed9dab2370cc', 'record:7c918b9f1008f8e4.1/crew:14b90a6056a7b246.1', 'crew', 'Greeter', NULL, NULL, 0, 1798772033.9821525, 'ok', 10.231494903564453, NULL, NULL, NULL, 6, 18, NULL, NULL, NULL, NULL, NULL),
	(162621697195390654, 4, '5632ed9dab2370cc', 'a04c951108b1f6fe', 'record:7c918b9f1008f8e4.1', 'record', 'part', NULL, NULL, 0, 1798772033.9799883, 'ok', 12.526512145996094, NULL, NULL, NULL, NULL, 2, NULL, NULL, NULL, NULL, NULL),
	(162621697195390654, 19, '9f4e018fa185cf84', 'a04c951108b1f6fe', 'call:36ad3133f9af8e84.1/turn:1', 'call', 'scripted', NULL, NULL, 0, 1798772033.993258, 'ok', 4.114627838134766, NULL, NULL, '9da2578c8034f6d1', 10, 26, NULL, 1, 'direct', 20, 1),
	(162621697195390654, 27, '4b7fa6427e01e5a9', 'a04c951108b1f6fe', 'call:aeea0ec11ac256d9.1/turn:1', 'call', 'scripted', NULL, NULL, 0, 1798772034.0020816, 'ok', 3.54766845703125, NULL, NULL, 'bd80354378ba3fbf', 28, 34, NULL, 2, 'direct', 29, 1),
	(162621697195390654, 35, '7f180dc3dede757f', 'a04c951108b1f6fe', 'call:fbdc089de9bd9768.1/turn:1', 'call', 'scripted', NULL, NULL, 0, 1798772034.01168, 'ok', 3.4902095794677734, NULL, NULL, '0ebde4b444c18f07', 36, 42, NULL, 3, 'direct', 37, 1),
	(162621697195390654, 43, 'e800fb800031280d', 'a04c951108b1f6fe', 'call:aeea0ec11ac256d9.2/turn:1', 'call', 'scripted', NULL, NULL, 0, 1798772034.020309, 'ok', 7.810115814208984, NULL, NULL, 'bd80354378ba3fbf', 28, 34, NULL, 4, 'direct', 29, 1),
	(162621697195390654, 3, 'a04c951108b1f6fe', NULL, '', 'run', 'job', NULL, NULL, 0, 1798772033.9789212, 'ok', 91.94469451904297, NULL, NULL, NULL, 1, 2, NULL, NULL, NULL, NULL, NULL),
	(162621720902433424, 28, '90e481eed237a182', 'e15627cc0c587075', 'task:settle', 'task', 'settle', NULL, 'settle', 0, 1798772039.6605396, 'paused', 70.72067260742188, NULL, 'May Clerk call refund?', NULL, 24, NULL, NULL, NULL, NULL, NULL, NULL),
	(162621697195390654, 45, '2b3cd2acf65d9730', 'a04c951108b1f6fe', 'call:72e94f56c1b9d56b.1/turn:1', 'call', 'scripted', NULL, NULL, 0, 1798772034.0311902, 'ok', 4.983663558959961, NULL, 'asked again: there is no JSON in it', 'a90b7d7aef57e6fa', 28, 26, NULL, 5, 'direct', 46, 2),
	(162621697195390654, 52, '22cbadb04b64fcbe', 'a04c951108b1f6fe', 'call:72e94f56c1b9d56b.1/turn:2', 'call', 'scripted', NULL, NULL, 0, 1798772034.0363026, 'ok', 3.2029151916503906, NULL, NULL, 'abc97e2732387805', 28, 57, NULL, 6, 'correction', 46, 4),
	(162621697195390654, 58, 'cfb654693a73194f', 'a04c951108b1f6fe', 'call:2a9f21ebacba49ca.1/turn:1', 'call', 'scripted', NULL, NULL, 0, 1798772034.0424397, 'ok', 5.986452102661133, NULL, NULL, '99ac23dee70f0d66', 28, 34, NULL, 7, 'direct', 59, 1),
	(162621697195390654, 69, 'f0976239426b3de6', '220e740b7002984e', 'crew:6ddddde9e832d55f.1/task:summary/turn:1', 'call', 'scripted', 'Analyst', 'summary', 0, 1798772034.0535297, 'ok', 5.413055419921875, NULL, NULL, '0723e8f6cf8bd73f', 10, 77, NULL, 1, 'work', 70, 2),
	(162621697195390654, 67, '220e740b7002984e', '34f5dc2b7e745648', 'crew:6ddddde9e832d55f.1/task:summary', 'task', 'summary', 'Analyst', 'summary', 0, 1798772034.0534143, 'ok', 5.60450553894043, NULL, NULL, NULL, 68, 77, NULL, NULL, NULL, NULL, NULL),
	(162621697195390654, 80, '9cff4f821e97e3a5', '67b56455e8f4f8e7', 'crew:6ddddde9e832d55f.1/task:risk/turn:1', 'call', 'scripted', 'Lawyer', 'risk', 0, 1798772034.0591536, 'ok', 4.985332489013672, NULL, NULL, '9d3b3f0e7a1f26b9', 10, 88, NULL, 1, 'work', 81, 2),
	(162621697195390654, 78, '67b56455e8f4f8e7', '34f5dc2b7e745648', 'crew:6ddddde9e832d55f.1/task:risk', 'task', 'risk', 'Lawyer', 'risk', 0, 1798772034.0590384, 'ok', 5.166292190551758, NULL, NULL, NULL, 79, 88, NULL, NULL, NULL, NULL, NULL),
	(162621697195390654, 91, '0062703cc1f827c8', 'b099959a199577c3', 'crew:6ddddde9e832d55f.1/task:reply/turn:1', 'call', 'scripted', 'Writer', 'reply', 0, 1798772034.064347, 'ok', 3.0248165130615234, NULL, NULL, '5fddaeb64a611bd8', 10, 99, NULL, 1, 'work', 92, 2),
	(162621697195390654, 89, 'b099959a199577c3', '34f5dc2b7e745648', 'crew:6ddddde9e832d55f.1/task:reply', 'task', 'reply', 'Writer', 'reply', 0, 1798772034.0642252, 'ok', 3.2079219818115234, NULL, NULL, NULL, 90, 99, NULL, NULL, NULL, NULL, NULL),
	(162621697195390654, 65, '34f5dc2b7e745648', 'a04c951108b1f6fe', 'crew:6ddddde9e832d55f.1', 'crew', 'sequential', NULL, NULL, 0, 1798772034.0532794, 'ok', 14.182329177856445, NULL, NULL, NULL, 66, 99, NULL, NULL, NULL, NULL, NULL),
	(162621697625096832, 6, '0769f4afabbb667c', '0a766f91d449c675', 'task:reply/turn:1', 'call', 'scripted', 'Clerk', 'reply', 0, 1798772034.0872657, 'ok', 5.619287490844727, NULL, NULL, '2583c73dcad8def9', 7, 16, 17, 1, 'work', 8, 2),
	(162621697625096832, 23, 'c1e2863e4a4add26', '9c1866cc7667982c', 'task:reply/turn:1/tool:1/turn:1', 'call', 'scripted', 'Porter', 'reply', 1, 1798772034.0933394, 'ok', 6.211280822753906, NULL, NULL, 'd17f155ba1fd77c8', 24, 34, NULL, 1, 'work', 25, 2),
	(162621697625096832, 21, '9c1866cc7667982c', '0a766f91d449c675', 'task:reply/turn:1/tool:1', 'delegation', 'Porter', 'Porter', 'reply', 1, 1798772034.0932364, 'failed', 6.384134292602539, 'orchestration', 'Price the vase Expected output: One line', NULL, 22, NULL, NULL, NULL, NULL, NULL, NULL),
	(162621697625096832, 18, '8dc14c7b386b5b36', '0a766f91d449c675', 'task:reply/turn:1/tool:0', 'tool', 'courier', 'Clerk', 'reply', 0, 1798772034.0930827, 'failed', 3.2033920288085938, 'tool', NULL, 'bff70414ebc5fde4', 19, 31, 32, NULL, 'once', NULL, NULL),
	(162621697625096832, 37, 'b19bfba6441881ee', '0a766f91d449c675', 'task:reply/turn:2', 'call', 'scripted', 'Clerk', 'reply', 0, 1798772034.1004267, 'ok', 7.8716278076171875, NULL, NULL, 'd108b31f6bce3a41', 7, 43, NULL, 2, 'work', 8, 5),
	(162621697625096832, 4, '0a766f91d449c675', '31f7d94e22fcbf7c', 'task:reply', 'task', 'reply', 'Clerk', 'reply', 0, 1798772034.0870817, 'ok', 21.338701248168945, 'orchestration', NULL, NULL, 5, 43, NULL, NULL, NULL, NULL, NULL),
	(162621697625096832, 3, '31f7d94e22fcbf7c', NULL, '', 'run', 'crew', NULL, NULL, 0, 1798772034.0870154, 'degraded', 21.436452865600586, NULL, NULL, NULL, 1, 43, NULL, NULL, NULL, NULL, NULL),
	(162621697791098660, 6, '3f641fa6d503d0a8', '93cbc3fd08d3f664', 'task:summary/turn:1', 'call', 'scripted', 'Analyst', 'summary', 0, 1798772034.123502, 'ok', 5.119562149047852, NULL, NULL, '174c2712d6f30b34', 7, 15, NULL, 1, 'work', 8, 2),
	(162621697791098660, 4, '93cbc3fd08d3f664', '3321ed1f2dc5fb9b', 'task:summary', 'task', 'summary', 'Analyst', 'summary', 0, 1798772034.1231265, 'ok', 5.562782287597656, NULL, NULL, NULL, 5, 15, NULL, NULL, NULL, NULL, NULL),
	(162621697791098660, 18, '8168ed37bfe5e4c6', '65cac8cec283c203', 'task:reply/turn:1', 'call', 'scripted', 'Clerk', 'reply', 0, 1798772034.1288652, 'ok', 7.742643356323242, NULL, NULL, '5fcf60c6fe82d3fa', 19, 27, 28, 1, 'work', 20, 2),
	(162621697791098660, 29, '53ee088989de2237', '65cac8cec283c203', 'task:reply/turn:1/tool:0', 'tool', 'send_mail', 'Clerk', 'reply', 0, 1798772034.136737, 'ok', 6.709814071655273, NULL, NULL, 'fd2a7576e90173ac', 30, 32, NULL, NULL, 'once', NULL, NULL),
	(162621697791098660, 33, 'bb89066b7545e0f8', '65cac8cec283c203', 'task:reply/turn:2', 'call', 'scripted', 'Clerk', 'reply', 0, 1798772034.1471968, 'ok', 4.988431930541992, NULL, NULL, '1b69bd55201bd96a', 19, 37, NULL, 2, 'work', 20, 4),
	(162621697791098660, 16, '65cac8cec283c203', '3321ed1f2dc5fb9b', 'task:reply', 'task', 'reply', 'Clerk', 'reply', 0, 1798772034.1287088, 'ok', 23.57196807861328, NULL, NULL, NULL, 17, 37, NULL, NULL, NULL, NULL, NULL),
	(162621697791098660, 3, '3321ed1f2dc5fb9b', NULL, '', 'run', 'crew', NULL, NULL, 0, 1798772034.1230543, 'ok', 29.257535934448242, NULL, NULL, NULL, 1, 37, NULL, NULL, NULL, NULL, NULL),
	(162621697971843557, 4, '052a7a1699446542', 'd88a574bdbc359d7', 'task:summary', 'task', 'summary', 'Analyst', 'summary', 0, 1798772034.1641614, 'ok', 3.0777454376220703, NULL, NULL, NULL, 5, 11, NULL, NULL, NULL, NULL, NULL),
	(162621697971843557, 6, '8475a0b241bdf01a', '052a7a1699446542', 'task:summary/turn:1', 'call', 'scripted', 'Analyst', 'summary', 0, 1798772034.1642756, 'ok', 0.4298686981201172, NULL, 'reused from run before_rerun', '174c2712d6f30b34', 7, 11, NULL, 1, 'work', 8, 2),
	(162621697971843557, 14, '8dcf1e891514e76c', 'bafb9ee69b206f30', 'task:reply/turn:1', 'call', 'scripted', 'Clerk', 'reply', 0, 1798772034.1674366, 'ok', 5.206584930419922, NULL, NULL, '14eca0bb38724c78', 15, 23, 24, 1, 'work', 16, 2),
	(162621697971843557, 25, 'd0b5bdda64e8fcaa', 'bafb9ee69b206f30', 'task:reply/turn:1/tool:0', 'tool', 'send_mail', 'Clerk', 'reply', 0, 1798772034.172769, 'ok', 2.4530887603759766, NULL, 'reused from run before_rerun', 'fd2a7576e90173ac', 26, 27, NULL, NULL, 'once', NULL, NULL),
	(162621697971843557, 28, '436c2b8ba1c5f90e', 'bafb9ee69b206f30', 'task:reply/turn:2', 'call', 'scripted', 'Clerk', 'reply', 0, 1798772034.175567, 'ok', 5.455255508422852, NULL, NULL, '1b547f17dc62640c', 15, 32, NULL, 2, 'work', 16, 4),
	(162621697971843557, 12, 'bafb9ee69b206f30', 'd88a574bdbc359d7', 'task:reply', 'task', 'reply', 'Clerk', 'reply', 0, 1798772034.167268, 'ok', 13.858556747436523, NULL, NULL, NULL, 13, 32, NULL, NULL, NULL, NULL, NULL),
	(162621697971843557, 3, 'd88a574bdbc359d7', NULL, '', 'run', 'crew', NULL, NULL, 0, 1798772034.1640956, 'ok', 17.061948776245117, NULL, NULL, NULL, 1, 32, NULL, NULL, NULL, NULL, NULL),
	(162621698085248109, 6, '8c2561cf56529989', 'e0204f4e7e07c96c', 'task:reply/turn:1', 'call', 'scripted', 'Clerk', 'reply', 0, 1798772034.190008, 'ok', 10.20359992980957, NULL, NULL, '04aef3bea2bbf96b', 7, 15, 16, 1, 'work', 8, 2),
	(162621698085248109, 17, 'b7c29f0bb4c5bfb2', 'e0204f4e7e07c96c', 'task:reply/turn:1/tool:0', 'tool', 'send_mail', 'Clerk', 'reply', 0, 1798772034.2003677, 'ok', 2.8350353240966797, NULL, NULL, 'fd2a7576e90173ac', 18, 20, NULL, NULL, 'once', NULL, NULL),
	(162621698085248109, 21, '1f175a5cee804585', 'e0204f4e7e07c96c', 'task:reply/turn:2', 'call', 'scripted', 'Clerk', 'reply', 0, 1798772034.2044706, 'failed', 5.444765090942383, 'provider', 'scripted at http://127.0.0.1:37555/v1/chat/completions failed: HTTP 400: the model is away', 'd5b6e0139f53aae7', 7, NULL, 25, 2, 'work', 8, 4),
	(162621698085248109, 4, 'e0204f4e7e07c96c', '5678ebb70d97d2fd', 'task:reply', 'task', 'reply', 'Clerk', 'reply', 0, 1798772034.1898634, 'failed', 20.06387710571289, 'provider', 'scripted at http://127.0.0.1:37555/v1/chat/completions failed: HTTP 400: the model is away', NULL, 5, NULL, NULL, NULL, NULL, NULL, NULL),
	(162621698085248109, 3, '5678ebb70d97d2fd', NULL, '', 'run', 'crew', NULL, NULL, 0, 1798772034.1898005, 'failed', 20.151138305664062, 'provider', 'scripted at http://127.0.0.1:37555/v1/chat/completions failed: HTTP 400: the model is away', NULL, 1, NULL, NULL, NULL, NULL, NULL, NULL),
	(162621698220260140, 6, '636b82ac41572342', '4f0f5870b8561fa6', 'task:reply/turn:1', 'call', 'scripted', 'Clerk', 'reply', 0, 1798772034.223056, 'ok', 5.560874938964844, NULL, NULL, '6ff6e3e4834ca597', 7, 15, 16, 1, 'work', 8, 2),
	(162621698220260140, 17, '98dbabdc0f1f89e0', '4f0f5870b8561fa6', 'task:reply/turn:1/tool:0', 'tool', 'look_up', 'Clerk', 'reply', 0, 1798772034.2287395, 'ok', 2.5196075439453125, NULL, NULL, 'bff70414ebc5fde4', 18, 20, NULL, NULL, NULL, NULL, NULL),
	(162621698220260140, 21, '6337c4dcd4b1c973', '4f0f5870b8561fa6', 'task:reply/turn:2', 'call', 'scripted', 'Clerk', 'reply', 0, 1798772034.2327633, 'ok', 3.700733184814453, NULL, NULL, '9ca96fefb520305e', 7, 15, 25, 2, 'work', 8, 4),
	(162621698220260140, 28, '987c6adc7fe67e4e', '4f0f5870b8561fa6', 'task:reply/turn:2/tool:1', 'tool', 'send_mail', 'Clerk', 'reply', 0, 1798772034.2367356, 'ok', 6.293773651123047, NULL, NULL, 'fd2a7576e90173ac', 29, 31, NULL, NULL, 'once', NULL, NULL),
	(162621698220260140, 26, 'f108cb35344e858b', '4f0f5870b8561fa6', 'task:reply/turn:2/tool:0/approval', 'approval', 'May Clerk call refund?', 'Clerk', 'reply', 0, 1798772034.2366512, 'ok', 0.03457069396972656, NULL, 'a person''s decision: deny', 'd8d7902328e90824', 27, 32, NULL, NULL, 'call', NULL, NULL),
	(162621698730486480, 5, '4bd8921bad06f2c2', 'aea6f2fd6d739fe6', 'decision:1/turn:1', 'call', 'scripted', 'manager', NULL, 0, 1798772034.3547688, 'ok', 24.561643600463867, NULL, NULL, '64d22ac003289da1', 6, 13, NULL, 1, 'decision', 7, 2),
	(162621698220260140, 42, 'ee9a5567cf7750c3', '4f0f5870b8561fa6', 'task:reply/turn:3', 'call', 'scripted', 'Clerk', 'reply', 0, 1798772034.2621622, 'ok', 5.04302978515625, NULL, NULL, 'd4500a72c41e67f4', 43, 47, 57, 3, 'work', 44, 7),
	(162621698220260140, 58, '3ecf2331cb851ef3', '4f0f5870b8561fa6', 'task:reply/turn:3/tool:0/approval', 'approval', 'May Clerk call refund?', 'Clerk', 'reply', 0, 1798772034.2673275, 'paused', 0.0457763671875, NULL, 'May Clerk call refund?', '8573139c241076d2', 59, NULL, NULL, NULL, 'call', NULL, NULL),
	(162621698220260140, 4, '4f0f5870b8561fa6', '0c8225e537abaec6', 'task:reply', 'task', 'reply', 'Clerk', 'reply', 0, 1798772034.2228863, 'paused', 44.49772834777832, NULL, 'May Clerk call refund?', NULL, 36, NULL, NULL, NULL, NULL, NULL, NULL),
	(162621698220260140, 3, '0c8225e537abaec6', NULL, '', 'run', 'crew', NULL, NULL, 0, 1798772034.2228236, 'paused', 44.57712173461914, NULL, 'May Clerk call refund?', NULL, 34, NULL, NULL, NULL, NULL, NULL, NULL),
	(162621698433991784, 6, '8549e38a866c9b73', '577b322b58138475', 'task:reply/turn:1', 'call', 'scripted', 'Clerk', 'reply', 0, 1798772034.2728012, 'ok', 4.944324493408203, NULL, NULL, '6ff6e3e4834ca597', 7, 15, 16, 1, 'work', 8, 2),
	(162621698433991784, 17, '9f9789e8f8162398', '577b322b58138475', 'task:reply/turn:1/tool:0', 'tool', 'look_up', 'Clerk', 'reply', 0, 1798772034.2778597, 'ok', 8.985280990600586, NULL, NULL, 'bff70414ebc5fde4', 18, 20, NULL, NULL, NULL, NULL, NULL),
	(162621698433991784, 21, '86a10c91f1cb7581', '577b322b58138475', 'task:reply/turn:2', 'call', 'scripted', 'Clerk', 'reply', 0, 1798772034.2948732, 'ok', 4.09245491027832, NULL, NULL, '9ca96fefb520305e', 7, 15, 25, 2, 'work', 8, 4),
	(162621698433991784, 28, '7bf99dd299d13932', '577b322b58138475', 'task:reply/turn:2/tool:1', 'tool', 'send_mail', 'Clerk', 'reply', 0, 1798772034.299216, 'ok', 2.797365188598633, NULL, NULL, 'fd2a7576e90173ac', 29, 31, NULL, NULL, 'once', NULL, NULL),
	(162621698433991784, 4, '577b322b58138475', 'acbb1e923bbc8c57', 'task:reply', 'task', 'reply', 'Clerk', 'reply', 0, 1798772034.2726634, 'paused', 34.21163558959961, NULL, 'May Clerk call refund?', NULL, 5, NULL, NULL, NULL, NULL, NULL, NULL),
	(162621698433991784, 3, 'acbb1e923bbc8c57', NULL, '', 'run', 'crew', NULL, NULL, 0, 1798772034.272611, 'paused', 34.287214279174805, NULL, 'May Clerk call refund?', NULL, 1, NULL, NULL, NULL, NULL, NULL, NULL),
	(162621698433991784, 26, 'c802e3f59d40be8f', '577b322b58138475', 'task:reply/turn:2/tool:0/approval', 'approval', 'May Clerk call refund?', 'Clerk', 'reply', 0, 1798772034.2991369, 'ok', 0.03409385681152344, NULL, 'a person''s decision: edit', 'd8d7902328e90824', 27, 32, NULL, NULL, 'call', NULL, NULL),
	(162621698730486480, 4, 'aea6f2fd6d739fe6', 'a5e470f23a0866a2', 'decision:1', 'decision', 'run triage, then review', 'manager', NULL, 0, 1798772034.354747, 'ok', 24.711132049560547, NULL, 'as scripted', NULL, NULL, 15, NULL, NULL, NULL, NULL, NULL),
	(162621698730486480, 18, 'b412d5723fa364ef', 'cd608011a21e36e6', 'task:triage/turn:1', 'call', 'scripted', 'Sorter', 'triage', 0, 1798772034.3796473, 'ok', 9.409189224243164, NULL, NULL, 'ea19f98d35920a09', 19, 27, NULL, 1, 'work', 20, 2),
	(162621698730486480, 16, 'cd608011a21e36e6', 'a5e470f23a0866a2', 'task:triage', 'task', 'triage', 'Sorter', 'triage', 0, 1798772034.3795168, 'ok', 9.615182876586914, NULL, NULL, NULL, 17, 27, NULL, NULL, NULL, NULL, NULL),
	(162621698730486480, 29, '416d3a1ccba32d49', '2ed84239c655f944', 'decision:2/turn:1', 'call', 'scripted', 'manager', NULL, 0, 1798772034.3892097, 'ok', 10.312318801879883, NULL, NULL, '312e1b51d5cf0963', 30, 34, NULL, 2, 'decision', 7, 4),
	(162621698730486480, 28, '2ed84239c655f944', 'a5e470f23a0866a2', 'decision:2', 'decision', 'run technical, then review', 'manager', NULL, 0, 1798772034.3891969, 'ok', 10.437965393066406, NULL, 'as scripted', NULL, NULL, 36, NULL, NULL, NULL, NULL, NULL),
	(162621698730486480, 39, '8e808aa7c1ce5071', 'ac395ab5f3fd022d', 'task:technical/turn:1', 'call', 'scripted', 'Technician', 'technical', 0, 1798772034.3998008, 'ok', 12.665987014770508, NULL, NULL, '8fb0b05e958de8aa', 19, 47, NULL, 1, 'work', 40, 2),
	(162621698730486480, 37, 'ac395ab5f3fd022d', 'a5e470f23a0866a2', 'task:technical', 'task', 'technical', 'Technician', 'technical', 0, 1798772034.3996868, 'ok', 12.856721878051758, NULL, NULL, NULL, 38, 47, NULL, NULL, NULL, NULL, NULL),
	(162621698730486480, 49, '1b67b9b7c17deee4', 'f69e2a495a28f6aa', 'decision:3/turn:1', 'call', 'scripted', 'manager', NULL, 0, 1798772034.412619, 'ok', 13.454198837280273, NULL, NULL, '947477a53075b86d', 30, 53, NULL, 3, 'decision', 7, 6),
	(162621698730486480, 48, 'f69e2a495a28f6aa', 'a5e470f23a0866a2', 'decision:3', 'decision', 'run billing, then review', 'manager', NULL, 0, 1798772034.4126074, 'ok', 13.581514358520508, NULL, 'as scripted', NULL, NULL, 55, NULL, NULL, NULL, NULL, NULL),
	(162621698730486480, 58, '8a1eab87acebe85f', '0f3026692ddabcc0', 'task:billing/turn:1', 'call', 'scripted', 'Accountant', 'billing', 0, 1798772034.4267178, 'ok', 12.296199798583984, NULL, NULL, 'e5dd39f12dd49a94', 59, 68, 69, 1, 'work', 60, 2),
	(162621698730486480, 72, '79f6a2e4bd9e352f', '9fcaf34a08eadc68', 'task:billing/turn:1/tool:0/turn:1', 'call', 'scripted', 'Clerk', 'billing', 1, 1798772034.439294, 'ok', 4.050493240356445, NULL, NULL, '3ca9fd5e63d0fa69', 73, 68, 81, 1, 'work', 74, 2),
	(162621698730486480, 82, 'e9b484bd39615a01', '9fcaf34a08eadc68', 'task:billing/turn:1/tool:0/turn:1/tool:0', 'tool', 'look_up', 'Clerk', 'billing', 1, 1798772034.443452, 'ok', 7.387876510620117, NULL, NULL, 'bff70414ebc5fde4', 83, 85, NULL, NULL, NULL, NULL, NULL),
	(162621698730486480, 86, '6773829941909885', '9fcaf34a08eadc68', 'task:billing/turn:1/tool:0/turn:2', 'call', 'scripted', 'Clerk', 'billing', 1, 1798772034.4593093, 'ok', 10.364055633544922, NULL, NULL, '2f8ef5453d3493b1', 73, 68, 90, 2, 'work', 74, 4),
	(162621698730486480, 70, '9fcaf34a08eadc68', '0f3026692ddabcc0', 'task:billing/turn:1/tool:0', 'delegation', 'Clerk', 'Clerk', 'billing', 1, 1798772034.439153, 'paused', 40.014028549194336, NULL, 'Pay the money back Expected output: One line Leave alone: The vase', NULL, 71, NULL, NULL, NULL, NULL, NULL, NULL),
	(162621698730486480, 91, 'fb5cfe16f3da75c9', '9fcaf34a08eadc68', 'task:billing/turn:1/tool:0/turn:2/tool:0/approval', 'approval', 'May Clerk call refund?', 'Clerk', 'billing', 1, 1798772034.4698553, 'paused', 0.03361701965332031, NULL, 'May Clerk call refund?', 'd8d7902328e90824', 92, NULL, NULL, NULL, 'call', NULL, NULL),
	(162621698730486480, 93, 'acf3f0a98fe2ab35', '9fcaf34a08eadc68', 'task:billing/turn:1/tool:0/turn:2/tool:1', 'tool', 'send_mail', 'Clerk', 'billing', 1, 1798772034.46993, 'ok', 5.605220794677734, NULL, NULL, 'fd2a7576e90173ac', 94, 96, NULL, NULL, 'once', NULL, NULL),
	(162621698730486480, 56, '0f3026692ddabcc0', 'a5e470f23a0866a2', 'task:billing', 'task', 'billing', 'Accountant', 'billing', 0, 1798772034.426491, 'paused', 52.6888370513916, NULL, 'May Clerk call refund?', NULL, 57, NULL, NULL, NULL, NULL, NULL, NULL),
	(162621698730486480, 3, 'a5e470f23a0866a2', NULL, '', 'run', 'desk', NULL, NULL, 0, 1798772034.3544717, 'paused', 124.72939491271973, NULL, 'May Clerk call refund?', NULL, 1, NULL, NULL, NULL, NULL, NULL, NULL),
	(162621699334670266, 6, '8515846987080a9b', '8d6a96a351f5a9b9', 'task:reply/turn:1', 'call', 'scripted', 'Clerk', 'reply', 0, 1798772034.4953618, 'ok', 8.105993270874023, NULL, NULL, '0b3f65f9356edd7b', 7, 15, NULL, 1, 'work', 8, 2),
	(162621699581476121, 55, '47607d3420cccd58', '36a30b89a6a93a04', 'crew:1ef96ac91652e6db.1/task:reply/turn:1', 'call', 'scripted', 'Clerk', 'reply', 0, 1798772034.6161904, 'ok', 8.622169494628906, NULL, NULL, '6ff6e3e4834ca597', 56, 2, 64, 1, 'work', 57, 2),
	(162621699334670266, 16, '076f674dd38f7efd', '8d6a96a351f5a9b9', 'task:reply/approval:1', 'approval', 'Is this output of ''reply'' right?', 'Clerk', 'reply', 0, 1798772034.5035417, 'ok', 0.03147125244140625, NULL, 'a person''s decision: deny', '8312a1628a6698f6', 15, 17, NULL, NULL, 'output', NULL, NULL),
	(162621699581476121, 65, '7c73fe72d97a209f', '36a30b89a6a93a04', 'crew:1ef96ac91652e6db.1/task:reply/turn:1/tool:0', 'tool', 'look_up', 'Clerk', 'reply', 0, 1798772034.6249342, 'ok', 1.802206039428711, NULL, NULL, 'bff70414ebc5fde4', 66, 68, NULL, NULL, NULL, NULL, NULL),
	(162621699334670266, 24, 'e5c3ac19725a99d1', '8d6a96a351f5a9b9', 'task:reply/turn:2', 'call', 'scripted', 'Clerk', 'reply', 0, 1798772034.5365717, 'ok', 3.8788318634033203, NULL, NULL, 'c368015a47168552', 25, 35, NULL, 2, 'correction', 26, 4),
	(162621699334670266, 36, '4fd5dcd132a94882', '8d6a96a351f5a9b9', 'task:reply/approval:2', 'approval', 'Is this output of ''reply'' right?', 'Clerk', 'reply', 0, 1798772034.5405233, 'paused', 0.04220008850097656, NULL, 'Is this output of ''reply'' right?', '3799950717e8d885', 35, NULL, NULL, NULL, 'output', NULL, NULL),
	(162621699334670266, 4, '8d6a96a351f5a9b9', '230d13d4ba7f3c66', 'task:reply', 'task', 'reply', 'Clerk', 'reply', 0, 1798772034.494981, 'paused', 45.591115951538086, NULL, 'Is this output of ''reply'' right?', NULL, 21, NULL, NULL, NULL, NULL, NULL, NULL),
	(162621699334670266, 3, '230d13d4ba7f3c66', NULL, '', 'run', 'crew', NULL, NULL, 0, 1798772034.4949152, 'paused', 45.670509338378906, NULL, 'Is this output of ''reply'' right?', NULL, 19, NULL, NULL, NULL, NULL, NULL, NULL),
	(162621699581476121, 4, '5a3166a93d867f97', '643903f2054fd8c7', 'call:36ad3133f9af8e84.1/turn:1', 'call', 'scripted', NULL, NULL, 0, 1798772034.5537393, 'ok', 6.598711013793945, NULL, NULL, '9da2578c8034f6d1', 5, 12, NULL, 1, 'direct', 6, 1),
	(162621699581476121, 13, 'ba6f6805b88b2172', '643903f2054fd8c7', 'call:aeea0ec11ac256d9.1/turn:1', 'call', 'scripted', NULL, NULL, 0, 1798772034.5649507, 'ok', 4.2877197265625, NULL, NULL, 'bd80354378ba3fbf', 14, 20, NULL, 2, 'direct', 15, 1),
	(162621699581476121, 21, '077a3d330fe32ae8', '643903f2054fd8c7', 'call:fbdc089de9bd9768.1/turn:1', 'call', 'scripted', NULL, NULL, 0, 1798772034.571629, 'ok', 3.7975311279296875, NULL, NULL, '0ebde4b444c18f07', 22, 28, NULL, 3, 'direct', 23, 1),
	(162621699581476121, 29, '1df859e824c55211', '643903f2054fd8c7', 'call:aeea0ec11ac256d9.2/turn:1', 'call', 'scripted', NULL, NULL, 0, 1798772034.5773308, 'ok', 3.663301467895508, NULL, NULL, 'bd80354378ba3fbf', 14, 20, NULL, 4, 'direct', 15, 1),
	(162621699581476121, 31, '5f16d889fdc9b188', '643903f2054fd8c7', 'call:72e94f56c1b9d56b.1/turn:1', 'call', 'scripted', NULL, NULL, 0, 1798772034.5872803, 'ok', 4.828929901123047, NULL, 'asked again: there is no JSON in it', 'a90b7d7aef57e6fa', 14, 12, NULL, 5, 'direct', 32, 2),
	(162621699581476121, 38, '566522b0aaf152da', '643903f2054fd8c7', 'call:72e94f56c1b9d56b.1/turn:2', 'call', 'scripted', NULL, NULL, 0, 1798772034.5922253, 'ok', 7.442951202392578, NULL, NULL, 'abc97e2732387805', 14, 43, NULL, 6, 'correction', 32, 4),
	(162621699581476121, 44, 'a2d4c48984122c81', '643903f2054fd8c7', 'call:2a9f21ebacba49ca.1/turn:1', 'call', 'scripted', NULL, NULL, 0, 1798772034.6040993, 'ok', 4.42957878112793, NULL, NULL, '99ac23dee70f0d66', 14, 20, NULL, 7, 'direct', 45, 1),
	(162621699581476121, 69, 'fa256cae31f6d1b6', '36a30b89a6a93a04', 'crew:1ef96ac91652e6db.1/task:reply/turn:2', 'call', 'scripted', 'Clerk', 'reply', 0, 1798772034.6312008, 'ok', 3.5877227783203125, NULL, NULL, '9ca96fefb520305e', 56, 2, 73, 2, 'work', 57, 4),
	(162621699581476121, 74, '0d9d5217e1a10135', '36a30b89a6a93a04', 'crew:1ef96ac91652e6db.1/task:reply/turn:2/tool:0/approval', 'approval', 'May Clerk call refund?', 'Clerk', 'reply', 0, 1798772034.6378255, 'paused', 0.04696846008300781, NULL, 'May Clerk call refund?', 'd8d7902328e90824', 75, NULL, NULL, NULL, 'call', NULL, NULL),
	(162621699581476121, 76, '999a5914323905f9', '36a30b89a6a93a04', 'crew:1ef96ac91652e6db.1/task:reply/turn:2/tool:1', 'tool', 'send_mail', 'Clerk', 'reply', 0, 1798772034.637922, 'ok', 2.1097660064697266, NULL, NULL, 'fd2a7576e90173ac', 77, 79, NULL, NULL, 'once', NULL, NULL),
	(162621699581476121, 53, '36a30b89a6a93a04', '630f606374a2e121', 'crew:1ef96ac91652e6db.1/task:reply', 'task', 'reply', 'Clerk', 'reply', 0, 1798772034.6160593, 'paused', 25.251388549804688, NULL, 'May Clerk call refund?', NULL, 54, NULL, NULL, NULL, NULL, NULL, NULL),
	(162621699581476121, 51, '630f606374a2e121', '643903f2054fd8c7', 'crew:1ef96ac91652e6db.1', 'crew', 'crew', NULL, NULL, 0, 1798772034.6159818, 'paused', 25.34651756286621, NULL, 'May Clerk call refund?', NULL, 52, NULL, NULL, NULL, NULL, NULL, NULL),
	(162621699581476121, 3, '643903f2054fd8c7', NULL, '', 'run', 'job', NULL, NULL, 0, 1798772034.5514696, 'paused', 89.92290496826172, NULL, 'May Clerk call refund?', NULL, 1, NULL, NULL, NULL, NULL, NULL, NULL),
	(162621700023077081, 6, '08e8ae003597798e', '62cacb0571376f32', 'task:summary/turn:1', 'call', 'scripted', 'Analyst', 'summary', 0, 1798772034.652009, 'ok', 4.673957824707031, NULL, NULL, '174c2712d6f30b34', 7, 15, NULL, 1, 'work', 8, 2),
	(162621700023077081, 4, '62cacb0571376f32', '33172d86e2f19dcf', 'task:summary', 'task', 'summary', 'Analyst', 'summary', 0, 1798772034.65191, 'ok', 4.836082458496094, NULL, NULL, NULL, 5, 15, NULL, NULL, NULL, NULL, NULL),
	(162621700023077081, 18, '802c10defff1bf87', '0a522bd7024bf22a', 'task:reply/turn:1', 'call', 'scripted', 'Clerk', 'reply', 0, 1798772034.65691, 'ok', 5.681753158569336, NULL, NULL, '5fcf60c6fe82d3fa', 19, 27, 28, 1, 'work', 20, 2),
	(162621700023077081, 29, 'f1711b5ef5d48724', '0a522bd7024bf22a', 'task:reply/turn:1/tool:0', 'tool', 'send_mail', 'Clerk', 'reply', 0, 1798772034.6628041, 'ok', 2.1207332611083984, NULL, NULL, 'fd2a7576e90173ac', 30, 32, NULL, NULL, 'once', NULL, NULL),
	(162621700023077081, 33, '54728339cfd1b988', '0a522bd7024bf22a', 'task:reply/turn:2', 'call', 'scripted', 'Clerk', 'reply', 0, 1798772034.66627, 'ok', 6.014347076416016, NULL, NULL, '1b69bd55201bd96a', 19, 37, NULL, 2, 'work', 20, 4),
	(162621700023077081, 16, '0a522bd7024bf22a', '33172d86e2f19dcf', 'task:reply', 'task', 'reply', 'Clerk', 'reply', 0, 1798772034.6567664, 'ok', 15.61594009399414, NULL, NULL, NULL, 17, 37, NULL, NULL, NULL, NULL, NULL),
	(162621700023077081, 3, '33172d86e2f19dcf', NULL, '', 'run', 'crew', NULL, NULL, 0, 1798772034.6518488, 'ok', 20.563602447509766, NULL, NULL, NULL, 1, 37, NULL, NULL, NULL, NULL, NULL),
	(162621700153405729, 4, '9e3337938edd2710', '81a487393c97a4d5', 'task:summary', 'task', 'summary', 'Analyst', 'summary', 0, 1798772034.682895, 'ok', 0.8590221405029297, NULL, NULL, NULL, 5, 11, NULL, NULL, NULL, NULL, NULL),
	(162621700153405729, 6, '281f5c4ab5a87e16', '9e3337938edd2710', 'task:summary/turn:1', 'call', 'scripted', 'Analyst', 'summary', 0, 1798772034.682997, 'ok', 0.2646446228027344, NULL, 'reused from run before_unfinished_rerun', '174c2712d6f30b34', 7, 11, NULL, 1, 'work', 8, 2),
	(162621700153405729, 14, 'e97b328263ba0809', '299a2d0a1f4ee01d', 'task:reply/turn:1', 'call', 'scripted', 'Clerk', 'reply', 0, 1798772034.6839042, 'ok', 7.903099060058594, NULL, NULL, '14eca0bb38724c78', 15, 23, 24, 1, 'work', 16, 2),
	(162621700153405729, 27, '772b244c52c6ff2c', '299a2d0a1f4ee01d', 'task:reply/turn:1/tool:0/repeat', 'approval', 'send_mail may have had its effect in run before_unfinished_rerun. Run it again?', 'Clerk', 'reply', 0, 1798772034.6924305, 'paused', 0.04267692565917969, NULL, 'send_mail may have had its effect in run before_unfinished_rerun. Run it again?', 'bd3c9fd60de9b8c8', 26, NULL, NULL, NULL, 'repeat', NULL, NULL),
	(162621700153405729, 12, '299a2d0a1f4ee01d', '81a487393c97a4d5', 'task:reply', 'task', 'reply', 'Clerk', 'reply', 0, 1798772034.6837745, 'paused', 8.708953857421875, NULL, 'send_mail may have had its effect in run before_unfinished_rerun. Run it again?', NULL, 13, NULL, NULL, NULL, NULL, NULL, NULL),
	(162621700153405729, 3, '81a487393c97a4d5', NULL, '', 'run', 'crew', NULL, NULL, 0, 1798772034.682834, 'paused', 9.665727615356445, NULL, 'send_mail may have had its effect in run before_unfinished_rerun. Run it again?', NULL, 1, NULL, NULL, NULL, NULL, NULL, NULL),
	(162621707774893852, 3, 'f83d35cdc9c8e501', NULL, '', 'run', 'crew', NULL, NULL, 0, 1798772036.5414238, 'running', NULL, NULL, NULL, NULL, 1, NULL, NULL, NULL, NULL, NULL, NULL),
	(162621707774893852, 4, '55152fe57c1c776c', 'f83d35cdc9c8e501', 'task:reply', 'task', 'reply', 'Clerk', 'reply', 0, 1798772036.5415146, 'running', NULL, NULL, NULL, NULL, 5, NULL, NULL, NULL, NULL, NULL, NULL),
	(162621707774893852, 6, 'eb3cf99d5cef549a', '55152fe57c1c776c', 'task:reply/turn:1', 'call', 'scripted', 'Clerk', 'reply', 0, 1798772036.5417228, 'ok', 30.286550521850586, NULL, NULL, '8749dda9adb2892b', 7, 15, 16, 1, 'work', 8, 2),
	(162621707774893852, 17, '7ef33a8c053e27d5', '55152fe57c1c776c', 'task:reply/turn:1/tool:0', 'tool', 'look_up', 'Clerk', 'reply', 0, 1798772036.5721698, 'ok', 23.04983139038086, NULL, NULL, 'bff70414ebc5fde4', 18, 20, NULL, NULL, NULL, NULL, NULL),
	(162621707774893852, 21, 'd2b0d56ca66dc6f1', '55152fe57c1c776c', 'task:reply/turn:2', 'call', 'scripted', 'Clerk', 'reply', 0, 1798772036.5994253, 'ok', 13.15164566040039, NULL, NULL, '6c38a35720bb810b', 7, 15, 25, 2, 'work', 8, 4),
	(162621707774893852, 26, 'abe4f9dfde4783df', '55152fe57c1c776c', 'task:reply/turn:2/tool:0', 'tool', 'charge', 'Clerk', 'reply', 0, 1798772036.6127229, 'running', NULL, NULL, NULL, 'bff70414ebc5fde4', 18, NULL, NULL, NULL, 'once', NULL, NULL),
	(162621717620445968, 3, 'f48b46b08b3bfc81', NULL, '', 'run', 'crew', NULL, NULL, 0, 1798772038.879414, 'running', NULL, NULL, NULL, NULL, 1, NULL, NULL, NULL, NULL, NULL, NULL),
	(162621717620445968, 4, '208452cdabdfadab', 'f48b46b08b3bfc81', 'task:reply', 'task', 'reply', 'Clerk', 'reply', 0, 1798772038.8795073, 'running', NULL, NULL, NULL, NULL, 5, NULL, NULL, NULL, NULL, NULL, NULL),
	(162621717620445968, 6, '4c05ad2dadbc173b', '208452cdabdfadab', 'task:reply/turn:1', 'call', 'scripted', 'Clerk', 'reply', 0, 1798772038.8797092, 'ok', 23.579120635986328, NULL, NULL, '04aef3bea2bbf96b', 7, 15, 16, 1, 'work', 8, 2),
	(162621717620445968, 17, '977e4bbceac4b1fd', '208452cdabdfadab', 'task:reply/turn:1/tool:0', 'tool', 'send_mail', 'Clerk', 'reply', 0, 1798772038.9034572, 'ok', 4.612445831298828, NULL, NULL, 'fd2a7576e90173ac', 18, 20, NULL, NULL, 'once', NULL, NULL),
	(162621717620445968, 21, 'c96922454f43d7ce', '208452cdabdfadab', 'task:reply/turn:2', 'call', 'scripted', 'Clerk', 'reply', 0, 1798772038.911398, 'running', NULL, NULL, NULL, 'd5b6e0139f53aae7', 7, NULL, NULL, 2, 'work', 8, 4),
	(162621718077430856, 6, 'da483e2aa21b124c', 'c7cd9e4f3c998cb7', 'task:reply/turn:1', 'call', 'scripted', 'Clerk', 'reply', 0, 1798772038.975654, 'ok', 12.099504470825195, NULL, NULL, '0b3f65f9356edd7b', 7, 15, NULL, 1, 'work', 8, 2),
	(162621718077430856, 4, 'c7cd9e4f3c998cb7', 'fe1e2b4143e1f420', 'task:reply', 'task', 'reply', 'Clerk', 'reply', 0, 1798772038.975414, 'ok', 14.283418655395508, NULL, NULL, NULL, 5, 15, NULL, NULL, NULL, NULL, NULL),
	(162621718077430856, 3, 'fe1e2b4143e1f420', NULL, '', 'run', 'crew', NULL, NULL, 0, 1798772038.9752793, 'ok', 14.502525329589844, NULL, NULL, NULL, 1, 15, NULL, NULL, NULL, NULL, NULL),
	(162621718282716212, 6, '23350cc7174d76a5', 'a8e807732cb64c93', 'task:reply/turn:1', 'call', 'scripted', 'Clerk', 'reply', 0, 1798772039.02133, 'ok', 23.798704147338867, NULL, NULL, '886ffd967d581c19', 7, 15, 16, 1, 'work', 8, 2),
	(162621718282716212, 17, '3a4371ba8c68fe5d', 'a8e807732cb64c93', 'task:reply/turn:1/tool:0', 'tool', 'look_up', 'Clerk', 'reply', 0, 1798772039.045334, 'ok', 14.347553253173828, NULL, NULL, 'bff70414ebc5fde4', 18, 20, NULL, NULL, NULL, NULL, NULL),
	(162621718282716212, 21, 'cc3147e1c67a3522', 'a8e807732cb64c93', 'task:reply/turn:2', 'call', 'scripted', 'Clerk', 'reply', 0, 1798772039.0665696, 'ok', 17.32802391052246, NULL, NULL, '2bd4ecac97749026', 7, 15, 25, 2, 'work', 8, 4),
	(162621718282716212, 26, 'ce6e671eb310d5be', 'a8e807732cb64c93', 'task:reply/turn:2/tool:0/approval', 'approval', 'May Clerk call refund?', 'Clerk', 'reply', 0, 1798772039.0842931, 'paused', 0.10228157043457031, NULL, 'May Clerk call refund?', 'd8d7902328e90824', 27, NULL, NULL, NULL, 'call', NULL, NULL),
	(162621718282716212, 28, '673a1165fbe46c93', 'a8e807732cb64c93', 'task:reply/turn:2/tool:1', 'tool', 'send_mail', 'Clerk', 'reply', 0, 1798772039.0844839, 'ok', 10.416030883789062, NULL, NULL, 'fd2a7576e90173ac', 29, 31, NULL, NULL, 'once', NULL, NULL),
	(162621718282716212, 4, 'a8e807732cb64c93', '04bb27b36e04e17e', 'task:reply', 'task', 'reply', 'Clerk', 'reply', 0, 1798772039.02102, 'paused', 81.85291290283203, NULL, 'May Clerk call refund?', NULL, 5, NULL, NULL, NULL, NULL, NULL, NULL),
	(162621718282716212, 3, '04bb27b36e04e17e', NULL, '', 'run', 'crew', NULL, NULL, 0, 1798772039.0208704, 'paused', 82.03005790710449, NULL, 'May Clerk call refund?', NULL, 1, NULL, NULL, NULL, NULL, NULL, NULL),
	(162621718828394721, 6, 'ef45f7b261bed46c', '8b9dfb847368b5ad', 'task:reply/knowledge:e4a6a0577479b2b4.1', 'retrieval', 'knowledge', 'Clerk', 'reply', 0, 1798772039.1435866, 'ok', 5.690097808837891, NULL, NULL, '3022749ae8457f2d', 7, 9, NULL, NULL, NULL, NULL, NULL),
	(162621718828394721, 10, '4e1456264b18a963', '8b9dfb847368b5ad', 'task:reply/memory:e4a6a0577479b2b4.1', 'retrieval', 'memory', 'Clerk', 'reply', 0, 1798772039.156831, 'ok', 15.215873718261719, NULL, NULL, '3022749ae8457f2d', 7, 12, NULL, NULL, NULL, NULL, NULL),
	(162621718828394721, 13, 'c7ae937fe4a6a277', '8b9dfb847368b5ad', 'task:reply/turn:1', 'call', 'scripted', 'Clerk', 'reply', 0, 1798772039.1807215, 'ok', 12.608766555786133, NULL, NULL, '067c8f0d8dfbb5d7', 14, 21, NULL, 1, 'work', 15, 2),
	(162621718828394721, 23, 'cac19c35cbf29bb4', '8b9dfb847368b5ad', 'task:reply/remember:21f40d308e014fce.1', 'retrieval', 'remember', 'Clerk', 'reply', 0, 1798772039.1935484, 'ok', 33.67948532104492, NULL, NULL, '06bc616ae6a45cd8', 21, 25, NULL, NULL, NULL, NULL, NULL),
	(162621718828394721, 4, '8b9dfb847368b5ad', '7268f3daa94ecf93', 'task:reply', 'task', 'reply', 'Clerk', 'reply', 0, 1798772039.143378, 'ok', 92.49043464660645, NULL, NULL, NULL, 5, 21, NULL, NULL, NULL, NULL, NULL),
	(162621718828394721, 3, '7268f3daa94ecf93', NULL, '', 'run', 'regulars', NULL, NULL, 0, 1798772039.1432877, 'ok', 92.65446662902832, NULL, NULL, NULL, 1, 21, NULL, NULL, NULL, NULL, NULL),
	(162621719331799915, 6, 'c6fd71390fef89d0', '0f00a8cdaf9ba435', 'task:reply/knowledge:e4a6a0577479b2b4.1', 'retrieval', 'knowledge', 'Lead', 'reply', 0, 1798772039.2667253, 'ok', 21.11196517944336, NULL, NULL, '3022749ae8457f2d', 7, 9, NULL, NULL, NULL, NULL, NULL),
	(162621719331799915, 10, 'b36a3f0313311f78', '0f00a8cdaf9ba435', 'task:reply/memory:e4a6a0577479b2b4.1', 'retrieval', 'memory', 'Lead', 'reply', 0, 1798772039.2917702, 'ok', 20.792484283447266, NULL, NULL, '3022749ae8457f2d', 7, 12, NULL, NULL, NULL, NULL, NULL),
	(162621719331799915, 13, '4d987112a076095f', '0f00a8cdaf9ba435', 'task:reply/turn:1', 'call', 'scripted', 'Lead', 'reply', 0, 1798772039.318975, 'ok', 12.374162673950195, NULL, NULL, 'd05ff1790d556b31', 14, 23, 24, 1, 'work', 15, 2),
	(162621719331799915, 25, '3fd001ca6df7af57', '0f00a8cdaf9ba435', 'task:reply/turn:1/tool:0', 'delegation', 'Clerk', 'Clerk', 'reply', 1, 1798772039.3315558, 'paused', 58.60710144042969, NULL, 'Refund order 17 Expected output: One line', NULL, 26, NULL, NULL, NULL, NULL, NULL, NULL),
	(162621719331799915, 3, '719d6b38e0d3291d', NULL, '', 'run', 'regulars', NULL, NULL, 0, 1798772039.265155, 'paused', 125.04172325134277, NULL, 'May Clerk call refund?', NULL, 1, NULL, NULL, NULL, NULL, NULL, NULL),
	(162621719331799915, 27, '846d0c2af8690281', '3fd001ca6df7af57', 'task:reply/turn:1/tool:0/knowledge:e4a6a0577479b2b4.1', 'retrieval', 'knowledge', 'Clerk', 'reply', 1, 1798772039.3317785, 'ok', 14.632463455200195, NULL, NULL, 'de15d22b6f4e3d1f', 28, 9, NULL, NULL, NULL, NULL, NULL),
	(162621719331799915, 30, 'babb69681b781e3a', '3fd001ca6df7af57', 'task:reply/turn:1/tool:0/memory:e4a6a0577479b2b4.1', 'retrieval', 'memory', 'Clerk', 'reply', 1, 1798772039.3517034, 'ok', 15.908479690551758, NULL, NULL, 'de15d22b6f4e3d1f', 28, 12, NULL, NULL, NULL, NULL, NULL),
	(162621719331799915, 32, 'faa17e051a32ab9f', '3fd001ca6df7af57', 'task:reply/turn:1/tool:0/turn:1', 'call', 'scripted', 'Clerk', 'reply', 1, 1798772039.3794048, 'ok', 10.545730590820312, NULL, NULL, '92aaeb30c5f913c7', 33, 23, 41, 1, 'work', 34, 2),
	(162621719331799915, 42, '7702708193f9c4e8', '3fd001ca6df7af57', 'task:reply/turn:1/tool:0/turn:1/tool:0/approval', 'approval', 'May Clerk call refund?', 'Clerk', 'reply', 1, 1798772039.390112, 'paused', 0.04076957702636719, NULL, 'May Clerk call refund?', 'd8d7902328e90824', 43, NULL, NULL, NULL, 'call', NULL, NULL),
	(162621719331799915, 4, '0f00a8cdaf9ba435', '719d6b38e0d3291d', 'task:reply', 'task', 'reply', 'Lead', 'reply', 0, 1798772039.265276, 'paused', 124.89819526672363, NULL, 'May Clerk call refund?', NULL, 5, NULL, NULL, NULL, NULL, NULL, NULL),
	(162621719981386038, 4, '83545b6148f0c399', '778f5ea738df2588', 'state', 'code', 'the first state', NULL, NULL, 0, 1798772039.412382, 'ok', 0.06556510925292969, NULL, NULL, 'e4a6a0577479b2b4', 5, 5, 6, NULL, NULL, NULL, NULL),
	(162621719981386038, 15, 'f6df42402aa23ba9', '1b73d978209c9920', 'task:gather/method/crew:6ddddde9e832d55f.1/task:summary/turn:1', 'call', 'scripted', 'Analyst', 'summary', 0, 1798772039.4349258, 'ok', 7.853031158447266, NULL, NULL, '0723e8f6cf8bd73f', 16, 24, NULL, 1, 'work', 17, 2),
	(162621719981386038, 13, '1b73d978209c9920', '0de82fa670843f7a', 'task:gather/method/crew:6ddddde9e832d55f.1/task:summary', 'task', 'summary', 'Analyst', 'summary', 0, 1798772039.4345534, 'ok', 8.307218551635742, NULL, NULL, NULL, 14, 24, NULL, NULL, NULL, NULL, NULL),
	(162621719981386038, 27, '29c619fe0e152487', 'ab9c1cca02b11dbc', 'task:gather/method/crew:6ddddde9e832d55f.1/task:risk/turn:1', 'call', 'scripted', 'Lawyer', 'risk', 0, 1798772039.4429903, 'ok', 10.080099105834961, NULL, NULL, '9d3b3f0e7a1f26b9', 16, 35, NULL, 1, 'work', 28, 2),
	(162621719981386038, 25, 'ab9c1cca02b11dbc', '0de82fa670843f7a', 'task:gather/method/crew:6ddddde9e832d55f.1/task:risk', 'task', 'risk', 'Lawyer', 'risk', 0, 1798772039.4428842, 'ok', 10.256528854370117, NULL, NULL, NULL, 26, 35, NULL, NULL, NULL, NULL, NULL),
	(162621719981386038, 38, 'b95278c6923a64f3', 'b4effd823c9f2788', 'task:gather/method/crew:6ddddde9e832d55f.1/task:reply/turn:1', 'call', 'scripted', 'Writer', 'reply', 0, 1798772039.453282, 'ok', 11.308431625366211, NULL, NULL, '5fddaeb64a611bd8', 16, 46, NULL, 1, 'work', 39, 2),
	(162621719981386038, 36, 'b4effd823c9f2788', '0de82fa670843f7a', 'task:gather/method/crew:6ddddde9e832d55f.1/task:reply', 'task', 'reply', 'Writer', 'reply', 0, 1798772039.4531624, 'ok', 11.564970016479492, NULL, NULL, NULL, 37, 46, NULL, NULL, NULL, NULL, NULL),
	(162621719981386038, 12, '0de82fa670843f7a', 'edde0f41caa22063', 'task:gather/method/crew:6ddddde9e832d55f.1', 'crew', 'sequential', NULL, 'gather', 0, 1798772039.4342701, 'ok', 30.484437942504883, NULL, NULL, NULL, 1, 46, NULL, NULL, NULL, NULL, NULL),
	(162621719981386038, 9, 'edde0f41caa22063', '76b97c4d1cc1b533', 'task:gather/method', 'code', 'gather', NULL, 'gather', 0, 1798772039.4173765, 'ok', 48.02894592285156, NULL, NULL, '71857576257465c7', 10, 47, 48, NULL, NULL, NULL, NULL),
	(162621719981386038, 7, '76b97c4d1cc1b533', '778f5ea738df2588', 'task:gather', 'task', 'gather', NULL, 'gather', 0, 1798772039.4173248, 'ok', 59.16786193847656, NULL, NULL, NULL, 8, 46, NULL, NULL, NULL, NULL, NULL),
	(162621719981386038, 51, '66683ee7bbbe365e', '761ba2400caeb3b3', 'task:keep/method', 'code', 'keep', NULL, 'keep', 0, 1798772039.4767137, 'ok', 6.490230560302734, NULL, NULL, '2e2a15236d921cb8', 52, 54, 55, NULL, NULL, NULL, NULL),
	(162621719981386038, 49, '761ba2400caeb3b3', '778f5ea738df2588', 'task:keep', 'task', 'keep', NULL, 'keep', 0, 1798772039.4766824, 'ok', 12.477397918701172, NULL, NULL, NULL, 50, 54, NULL, NULL, NULL, NULL, NULL),
	(162621719981386038, 58, 'cee6fcf5f332a18c', '617ff1289bb842ca', 'task:begin/method', 'code', 'begin', NULL, 'begin', 0, 1798772039.4894235, 'ok', 9.913206100463867, NULL, NULL, 'e1b64fd5cbaa42e9', 59, 61, 62, NULL, NULL, NULL, NULL),
	(162621719981386038, 56, '617ff1289bb842ca', '778f5ea738df2588', 'task:begin', 'task', 'begin', NULL, 'begin', 0, 1798772039.4893806, 'ok', 13.915538787841797, NULL, NULL, NULL, 57, 63, NULL, NULL, NULL, NULL, NULL),
	(162621719981386038, 69, '43f820c68d72c1a9', '200bf6be19ede412', 'task:draft/method/call:5f9af17afe17e3fe.1/turn:1', 'call', 'scripted', NULL, 'draft', 0, 1798772039.5099661, 'ok', 17.556190490722656, NULL, NULL, 'c54cb2fd7a9ecccd', 16, 76, NULL, 1, 'direct', 70, 1),
	(162621719981386038, 66, '200bf6be19ede412', '2245d3ac7aec95db', 'task:draft/method', 'code', 'draft', NULL, 'draft', 0, 1798772039.5034885, 'ok', 30.686616897583008, NULL, NULL, 'cc0022754f8763fe', 67, 54, 77, NULL, NULL, NULL, NULL),
	(162621719981386038, 64, '2245d3ac7aec95db', '778f5ea738df2588', 'task:draft', 'task', 'draft', NULL, 'draft', 0, 1798772039.5034623, 'ok', 34.612417221069336, NULL, NULL, NULL, 65, 54, NULL, NULL, NULL, NULL, NULL),
	(162621719981386038, 80, '8afdf3244963cb5b', 'd30c38747cd03c99', 'task:judge/method', 'code', 'judge', NULL, 'judge', 0, 1798772039.5382824, 'ok', 6.873369216918945, NULL, NULL, '1dd4556fd14aa0fc', 81, 61, 83, NULL, NULL, NULL, NULL),
	(162621719981386038, 78, 'd30c38747cd03c99', '778f5ea738df2588', 'task:judge', 'task', 'judge', NULL, 'judge', 0, 1798772039.5382597, 'ok', 18.09072494506836, NULL, NULL, NULL, 79, 63, NULL, NULL, NULL, NULL, NULL),
	(162621719981386038, 89, '9725a93c9bd11e8a', '4cc233fdffd0a7fc', 'task:draft#2/method/call:432d60db0d8b0e46.1/turn:1', 'call', 'scripted', NULL, 'draft', 0, 1798772039.5641117, 'ok', 15.396833419799805, NULL, NULL, 'fae4ad7fdddea0d8', 16, 96, NULL, 2, 'direct', 90, 1),
	(162621719981386038, 86, '4cc233fdffd0a7fc', '546751679870501c', 'task:draft#2/method', 'code', 'draft', NULL, 'draft', 0, 1798772039.556553, 'ok', 31.35848045349121, NULL, NULL, '9aac1cefd22f630e', 87, 54, 97, NULL, NULL, NULL, NULL),
	(162621719981386038, 84, '546751679870501c', '778f5ea738df2588', 'task:draft#2', 'task', 'draft', NULL, 'draft', 0, 1798772039.5565255, 'ok', 34.61647033691406, NULL, NULL, NULL, 85, 54, NULL, NULL, NULL, NULL, NULL),
	(162621719981386038, 99, '2f9e4e670a64d185', 'bddb97d29d13d1d0', 'task:judge#2/method', 'code', 'judge', NULL, 'judge', 0, 1798772039.5913708, 'ok', 4.245996475219727, NULL, NULL, '1dd4556fd14aa0fc', 81, 101, 102, NULL, NULL, NULL, NULL),
	(162621719981386038, 98, 'bddb97d29d13d1d0', '778f5ea738df2588', 'task:judge#2', 'task', 'judge', NULL, 'judge', 0, 1798772039.5913486, 'ok', 12.783288955688477, NULL, NULL, NULL, 79, 103, NULL, NULL, NULL, NULL, NULL),
	(162621719981386038, 105, '5813ff373eefc09f', 'f690ba4d5b5654a6', 'task:publish/method', 'code', 'publish', NULL, 'publish', 0, 1798772039.604329, 'ok', 5.148172378540039, NULL, NULL, '9aac1cefd22f630e', 87, 107, 108, NULL, NULL, NULL, NULL),
	(162621719981386038, 104, 'f690ba4d5b5654a6', '778f5ea738df2588', 'task:publish', 'task', 'publish', NULL, 'publish', 0, 1798772039.6043031, 'ok', 10.790586471557617, NULL, NULL, NULL, 85, 107, NULL, NULL, NULL, NULL, NULL),
	(162621719981386038, 3, '778f5ea738df2588', NULL, '', 'run', 'Drafting', NULL, NULL, 0, 1798772039.4121706, 'ok', 203.02915573120117, NULL, NULL, NULL, 1, 107, NULL, NULL, NULL, NULL, NULL),
	(162621720902433424, 4, 'e34b04039c7dcffb', 'e15627cc0c587075', 'state', 'code', 'the first state', NULL, NULL, 0, 1798772039.632901, 'ok', 0.06723403930664062, NULL, NULL, 'e4a6a0577479b2b4', 5, 5, 6, NULL, NULL, NULL, NULL),
	(162621720902433424, 12, '5116e8bef2e1aab0', '8b959d3ab0d8e416', 'task:sort/method/call:0ab37ba82a40f5ec.1/turn:1', 'call', 'scripted', NULL, 'sort', 0, 1798772039.6421552, 'ok', 9.131908416748047, NULL, NULL, '6997fd5435e4fc5f', 13, 20, NULL, 1, 'direct', 14, 1),
	(162621720902433424, 9, '8b959d3ab0d8e416', 'f3a6f7ba2b7d67bd', 'task:sort/method', 'code', 'sort', NULL, 'sort', 0, 1798772039.6364026, 'ok', 19.43206787109375, NULL, NULL, '71857576257465c7', 10, 21, 22, NULL, NULL, NULL, NULL),
	(162621720902433424, 7, 'f3a6f7ba2b7d67bd', 'e15627cc0c587075', 'task:sort', 'task', 'sort', NULL, 'sort', 0, 1798772039.6363695, 'ok', 23.80537986755371, NULL, NULL, NULL, 8, 21, NULL, NULL, NULL, NULL, NULL),
	(162621720902433424, 23, '6d2dd313287a1c58', 'e15627cc0c587075', 'task:schedule', 'task', 'schedule', NULL, 'schedule', 0, 1798772039.6603925, 'ok', 16.873598098754883, NULL, NULL, NULL, 24, 31, NULL, NULL, NULL, NULL, NULL),
	(162621720902433424, 3, 'e15627cc0c587075', NULL, '', 'run', 'Handling', NULL, NULL, 0, 1798772039.6327565, 'paused', 98.55103492736816, NULL, 'May Clerk call refund?', NULL, 1, NULL, NULL, NULL, NULL, NULL, NULL),
	(162621720902433424, 25, '5ccdce7407f68322', '6d2dd313287a1c58', 'task:schedule/method', 'code', 'schedule', NULL, 'schedule', 0, 1798772039.6604173, 'ok', 5.7830810546875, NULL, NULL, 'c803d315fe8c76a5', 26, 31, 32, NULL, NULL, NULL, NULL),
	(162621720902433424, 33, 'f0f6d5ee5aeb3e54', '74071e0bff7f3fad', 'task:settle/method/call:7a738c31931fc51e.1/turn:1', 'call', 'scripted', NULL, 'settle', 0, 1798772039.666546, 'ok', 16.9222354888916, NULL, NULL, 'fe84f7ac566889d6', 34, 41, NULL, 2, 'direct', 35, 1),
	(162621720902433424, 45, '1f3fbc046d45b705', '7d8acbed4bd2c8a9', 'task:settle/method/crew:1ef96ac91652e6db.1/task:reply/turn:1', 'call', 'scripted', 'Clerk', 'reply', 0, 1798772039.6911058, 'ok', 8.457660675048828, NULL, NULL, '6ff6e3e4834ca597', 46, 5, 54, 1, 'work', 47, 2),
	(162621720902433424, 55, 'a2a50b2bb229e545', '7d8acbed4bd2c8a9', 'task:settle/method/crew:1ef96ac91652e6db.1/task:reply/turn:1/tool:0', 'tool', 'look_up', 'Clerk', 'reply', 0, 1798772039.6997085, 'ok', 3.369569778442383, NULL, NULL, 'bff70414ebc5fde4', 56, 58, NULL, NULL, NULL, NULL, NULL),
	(162621720902433424, 59, '4f51dbf5e0aa6e02', '7d8acbed4bd2c8a9', 'task:settle/method/crew:1ef96ac91652e6db.1/task:reply/turn:2', 'call', 'scripted', 'Clerk', 'reply', 0, 1798772039.7054117, 'ok', 14.934778213500977, NULL, NULL, '9ca96fefb520305e', 46, 5, 63, 2, 'work', 47, 4),
	(162621720902433424, 64, '506bf02e51b86106', '7d8acbed4bd2c8a9', 'task:settle/method/crew:1ef96ac91652e6db.1/task:reply/turn:2/tool:0/approval', 'approval', 'May Clerk call refund?', 'Clerk', 'reply', 0, 1798772039.7205312, 'paused', 0.03218650817871094, NULL, 'May Clerk call refund?', 'd8d7902328e90824', 65, NULL, NULL, NULL, 'call', NULL, NULL),
	(162621720902433424, 66, '38e2ae6c5e31921e', '7d8acbed4bd2c8a9', 'task:settle/method/crew:1ef96ac91652e6db.1/task:reply/turn:2/tool:1', 'tool', 'send_mail', 'Clerk', 'reply', 0, 1798772039.7206059, 'ok', 4.506111145019531, NULL, NULL, 'fd2a7576e90173ac', 67, 69, NULL, NULL, 'once', NULL, NULL),
	(162621720902433424, 43, '7d8acbed4bd2c8a9', '5c0a0d8cbc403447', 'task:settle/method/crew:1ef96ac91652e6db.1/task:reply', 'task', 'reply', 'Clerk', 'reply', 0, 1798772039.6909494, 'paused', 40.18425941467285, NULL, 'May Clerk call refund?', NULL, 44, NULL, NULL, NULL, NULL, NULL, NULL),
	(162621720902433424, 42, '5c0a0d8cbc403447', '74071e0bff7f3fad', 'task:settle/method/crew:1ef96ac91652e6db.1', 'crew', 'crew', NULL, 'settle', 0, 1798772039.6907892, 'paused', 40.36831855773926, NULL, 'May Clerk call refund?', NULL, 1, NULL, NULL, NULL, NULL, NULL, NULL),
	(162621720902433424, 29, '74071e0bff7f3fad', '90e481eed237a182', 'task:settle/method', 'code', 'settle', NULL, 'settle', 0, 1798772039.6605504, 'paused', 70.70636749267578, NULL, 'May Clerk call refund?', 'c803d315fe8c76a5', 26, NULL, NULL, NULL, NULL, NULL, NULL),
	(162621729747778057, 3, '63ee9a4300425ee4', NULL, '', 'run', 'Counting', NULL, NULL, 0, 1798772041.7721338, 'running', NULL, NULL, NULL, NULL, 1, NULL, NULL, NULL, NULL, NULL, NULL),
	(162621729747778057, 4, '9952970a785f59b4', '63ee9a4300425ee4', 'state', 'code', 'the first state', NULL, NULL, 0, 1798772041.772314, 'ok', 0.08654594421386719, NULL, NULL, 'e4a6a0577479b2b4', 5, 5, 6, NULL, NULL, NULL, NULL),
	(162621729747778057, 9, 'fc6261c801c14b48', '9c302b9cf540977d', 'task:begin/method', 'code', 'begin', NULL, 'begin', 0, 1798772041.7812328, 'ok', 9.31549072265625, NULL, NULL, '71857576257465c7', 10, 12, 13, NULL, NULL, NULL, NULL),
	(162621729747778057, 7, '9c302b9cf540977d', '63ee9a4300425ee4', 'task:begin', 'task', 'begin', NULL, 'begin', 0, 1798772041.7811859, 'ok', 14.297246932983398, NULL, NULL, NULL, 8, 12, NULL, NULL, NULL, NULL, NULL),
	(162621729747778057, 14, '8989923138c5f7d3', '63ee9a4300425ee4', 'task:slow', 'task', 'slow', NULL, 'slow', 0, 1798772041.795684, 'running', NULL, NULL, NULL, NULL, 15, NULL, NULL, NULL, NULL, NULL, NULL),
	(162621729747778057, 16, '68f8200c0bb6c65b', '8989923138c5f7d3', 'task:slow/method', 'code', 'slow', NULL, 'slow', 0, 1798772041.7957122, 'running', NULL, NULL, NULL, 'cc0022754f8763fe', 17, NULL, NULL, NULL, NULL, NULL, NULL),
	(162621729747778057, 20, 'dd8d47b4e1966c47', '4de227f869a1e988', 'task:quick/method', 'code', 'quick', NULL, 'quick', 0, 1798772041.7959023, 'ok', 7.005214691162109, NULL, NULL, 'cc0022754f8763fe', 17, 12, 22, NULL, NULL, NULL, NULL),
	(162621729747778057, 19, '4de227f869a1e988', '63ee9a4300425ee4', 'task:quick', 'task', 'quick', NULL, 'quick', 0, 1798772041.7958848, 'ok', 15.777587890625, NULL, NULL, NULL, 15, 12, NULL, NULL, NULL, NULL, NULL),
	(162621729747778057, 25, '8e068ca793211db6', '7926596bc3ca4dd7', 'task:after_quick/method', 'code', 'after_quick', NULL, 'after_quick', 0, 1798772041.8118649, 'ok', 3.6973953247070312, NULL, NULL, '84b19c2a1839ba81', 26, 12, 28, NULL, NULL, NULL, NULL),
	(162621729747778057, 23, '7926596bc3ca4dd7', '63ee9a4300425ee4', 'task:after_quick', 'task', 'after_quick', NULL, 'after_quick', 0, 1798772041.8118412, 'ok', 39.43181037902832, NULL, NULL, NULL, 24, 12, NULL, NULL, NULL, NULL, NULL),
	(162621729747778057, 29, '2f0e271db5213516', '68f8200c0bb6c65b', 'task:slow/method/call:cb1e0fd84733f321.1/turn:1', 'call', 'scripted', NULL, 'slow', 0, 1798772041.8460243, 'ok', 14.887094497680664, NULL, NULL, 'd69303cd86ec1c9c', 30, 37, NULL, 1, 'direct', 31, 1),
	(162621730371232690, 4, 'ddd2cd5c90d588c5', '412384ccab6510d3', 'state', 'code', 'the first state', NULL, NULL, 0, 1798772041.8886313, 'ok', 0.5943775177001953, NULL, NULL, 'e4a6a0577479b2b4', 5, 5, 6, NULL, NULL, NULL, NULL),
	(162621730371232690, 9, 'ae16f2a301242b52', '81533dad8f0c2be3', 'task:count/method', 'code', 'count', NULL, 'count', 0, 1798772041.8929596, 'ok', 4.557371139526367, NULL, NULL, '71857576257465c7', 10, 12, 13, NULL, NULL, NULL, NULL),
	(162621730371232690, 7, '81533dad8f0c2be3', '412384ccab6510d3', 'task:count', 'task', 'count', NULL, 'count', 0, 1798772041.8929296, 'ok', 9.639263153076172, NULL, NULL, NULL, 8, 12, NULL, NULL, NULL, NULL, NULL),
	(162621730371232690, 3, '412384ccab6510d3', NULL, '', 'run', 'Visits', NULL, NULL, 0, 1798772041.8885198, 'ok', 14.224767684936523, NULL, NULL, NULL, 1, 12, NULL, NULL, NULL, NULL, NULL),
	(162621740958924877, 6, '32a40d72a6d30053', '4e9d1308eeefcada', 'task:reply/turn:1', 'call', 'scripted', 'Clerk', 'reply', 0, 1798772044.4886408, 'ok', 41.57590866088867, NULL, NULL, '12081ecc31b1c79a', 7, 15, 16, 1, 'work', 8, 2),
	(162621740958924877, 17, '115cb903cf5ab6fb', '4e9d1308eeefcada', 'task:reply/turn:1/tool:0', 'tool', 'send_mail', 'Clerk', 'reply', 0, 1798772044.5304503, 'ok', 15.182733535766602, NULL, NULL, '8107c6fa36d59ce9', 18, 20, NULL, NULL, 'once', NULL, NULL),
	(162621740958924877, 21, 'e4927be6dce6db0e', '4e9d1308eeefcada', 'task:reply/turn:2', 'call', 'scripted', 'Clerk', 'reply', 0, 1798772044.5582557, 'ok', 26.203155517578125, NULL, NULL, '7764d959fc6c243b', 7, 25, NULL, 2, 'work', 8, 4),
	(162621740958924877, 4, '4e9d1308eeefcada', '9d9466535c83083d', 'task:reply', 'task', 'reply', 'Clerk', 'reply', 0, 1798772044.4883704, 'ok', 96.24648094177246, NULL, NULL, NULL, 5, 25, NULL, NULL, NULL, NULL, NULL),
	(162621740958924877, 3, '9d9466535c83083d', NULL, '', 'run', 'counter', NULL, NULL, 0, 1798772044.48829, 'ok', 96.75002098083496, NULL, NULL, NULL, 1, 25, 26, NULL, NULL, NULL, NULL),
	(162621741900362630, 6, '504c13c0efb29326', '213916bda5f91d1b', 'task:reply/turn:1', 'call', 'scripted', 'Clerk', 'reply', 0, 1798772044.6952507, 'ok', 24.210691452026367, NULL, NULL, '38901d31c2dece7c', 7, 15, 16, 1, 'work', 8, 2),
	(162621741900362630, 17, '5b56c6998bbab811', '213916bda5f91d1b', 'task:reply/turn:1/tool:0/approval', 'approval', 'May Clerk call refund?', 'Clerk', 'reply', 0, 1798772044.7197547, 'paused', 0.07081031799316406, NULL, 'May Clerk call refund?', '19b6b62b0717dda7', 18, NULL, NULL, NULL, 'call', NULL, NULL),
	(162621741900362630, 4, '213916bda5f91d1b', '036aafe8cde046f7', 'task:reply', 'task', 'reply', 'Clerk', 'reply', 0, 1798772044.6921792, 'paused', 27.666091918945312, NULL, 'May Clerk call refund?', NULL, 5, NULL, NULL, NULL, NULL, NULL, NULL),
	(162621741900362630, 3, '036aafe8cde046f7', NULL, '', 'run', 'counter', NULL, NULL, 0, 1798772044.692043, 'paused', 27.843713760375977, NULL, 'May Clerk call refund?', NULL, 1, NULL, NULL, NULL, NULL, NULL, NULL),
	(162621742455902042, 3, '5234337424243da9', NULL, '', 'run', 'counter', NULL, NULL, 0, 1798772044.8300974, 'running', NULL, NULL, NULL, NULL, 1, NULL, NULL, NULL, NULL, NULL, NULL),
	(162621742455902042, 4, '7bd9965ad9361dce', '5234337424243da9', 'task:reply', 'task', 'reply', 'Clerk', 'reply', 0, 1798772044.8301928, 'running', NULL, NULL, NULL, NULL, 5, NULL, NULL, NULL, NULL, NULL, NULL),
	(162621742455902042, 6, 'b27eb81e3d7b0375', '7bd9965ad9361dce', 'task:reply/turn:1', 'call', 'scripted', 'Clerk', 'reply', 0, 1798772044.8304472, 'ok', 17.179489135742188, NULL, NULL, '008df634c8531c7b', 7, 15, 16, 1, 'work', 8, 2),
	(162621742455902042, 17, '9c836cdc175475d4', '7bd9965ad9361dce', 'task:reply/turn:1/tool:0', 'tool', 'send_mail', 'Clerk', 'reply', 0, 1798772044.847847, 'ok', 15.278100967407227, NULL, NULL, 'a974c46d26169ee3', 18, 20, NULL, NULL, 'once', NULL, NULL),
	(162621742455902042, 21, '81f47a4bd13c21f7', '7bd9965ad9361dce', 'task:reply/turn:2', 'call', 'scripted', 'Clerk', 'reply', 0, 1798772044.8704894, 'running', NULL, NULL, NULL, 'c31616163a688156', 7, NULL, NULL, 2, 'work', 8, 4),
	(162621752060173484, 6, 'd7d1f233b2314824', '7f048ff5163aec16', 'task:reply/turn:1', 'call', 'scripted', 'Clerk', 'reply', 0, 1798772047.1711407, 'ok', 36.57197952270508, NULL, NULL, '12081ecc31b1c79a', 7, 15, 16, 1, 'work', 8, 2),
	(162621752060173484, 17, 'a6504ab69dd4459c', '7f048ff5163aec16', 'task:reply/turn:1/tool:0', 'tool', 'send_mail', 'Clerk', 'reply', 0, 1798772047.2078834, 'ok', 14.176130294799805, NULL, NULL, '8107c6fa36d59ce9', 18, 20, NULL, NULL, 'once', NULL, NULL),
	(162621752060173484, 21, '748d021a0be36118', '7f048ff5163aec16', 'task:reply/turn:2', 'call', 'scripted', 'Clerk', 'reply', 0, 1798772047.237908, 'ok', 22.08852767944336, NULL, NULL, '7764d959fc6c243b', 7, 25, NULL, 2, 'work', 8, 4),
	(162621752060173484, 4, '7f048ff5163aec16', 'ee4494dcb836b9ed', 'task:reply', 'task', 'reply', 'Clerk', 'reply', 0, 1798772047.1673157, 'ok', 94.9714183807373, NULL, NULL, NULL, 5, 25, NULL, NULL, NULL, NULL, NULL),
	(162621752060173484, 3, 'ee4494dcb836b9ed', NULL, '', 'run', 'crew', NULL, NULL, 0, 1798772047.1671796, 'ok', 95.63803672790527, NULL, NULL, NULL, 1, 25, 26, NULL, NULL, NULL, NULL),
	(162621753274011114, 6, '6da44555d169534a', '5f3a57b0f463fc05', 'task:reply/turn:1', 'call', 'scripted', 'Clerk', 'reply', 0, 1798772047.4010212, 'ok', 12.924909591674805, NULL, NULL, '38901d31c2dece7c', 7, 15, 16, 1, 'work', 8, 2),
	(162621753274011114, 17, '4eb6fd31fb00cd44', '5f3a57b0f463fc05', 'task:reply/turn:1/tool:0/approval', 'approval', 'May Clerk call refund?', 'Clerk', 'reply', 0, 1798772047.4142797, 'paused', 0.0629425048828125, NULL, 'May Clerk call refund?', '19b6b62b0717dda7', 18, NULL, NULL, NULL, 'call', NULL, NULL),
	(162621753274011114, 4, '5f3a57b0f463fc05', 'f3398dd3a614af3c', 'task:reply', 'task', 'reply', 'Clerk', 'reply', 0, 1798772047.4008842, 'paused', 13.476848602294922, NULL, 'May Clerk call refund?', NULL, 5, NULL, NULL, NULL, NULL, NULL, NULL),
	(162621753274011114, 3, 'f3398dd3a614af3c', NULL, '', 'run', 'crew', NULL, NULL, 0, 1798772047.4008305, 'paused', 13.567924499511719, NULL, 'May Clerk call refund?', NULL, 1, NULL, NULL, NULL, NULL, NULL, NULL),
	(162621753797920308, 3, '2443f76d03ee6085', NULL, '', 'run', 'crew', NULL, NULL, 0, 1798772047.5213819, 'running', NULL, NULL, NULL, NULL, 1, NULL, NULL, NULL, NULL, NULL, NULL),
	(162621753797920308, 4, 'af8389dd0029a398', '2443f76d03ee6085', 'task:reply', 'task', 'reply', 'Clerk', 'reply', 0, 1798772047.5214267, 'running', NULL, NULL, NULL, NULL, 5, NULL, NULL, NULL, NULL, NULL, NULL),
	(162621753797920308, 6, '6682225b281bc073', 'af8389dd0029a398', 'task:reply/turn:1', 'call', 'scripted', 'Clerk', 'reply', 0, 1798772047.5215447, 'ok', 22.59063720703125, NULL, NULL, '008df634c8531c7b', 7, 15, 16, 1, 'work', 8, 2),
	(162621753797920308, 17, 'eced99063ae4055a', 'af8389dd0029a398', 'task:reply/turn:1/tool:0', 'tool', 'send_mail', 'Clerk', 'reply', 0, 1798772047.5464127, 'ok', 11.167764663696289, NULL, NULL, 'a974c46d26169ee3', 18, 20, NULL, NULL, 'once', NULL, NULL),
	(162621753797920308, 21, '1effa4ce35c69110', 'af8389dd0029a398', 'task:reply/turn:2', 'call', 'scripted', 'Clerk', 'reply', 0, 1798772047.5641146, 'running', NULL, NULL, NULL, 'c31616163a688156', 7, NULL, NULL, 2, 'work', 8, 4);


INSERT INTO _texts VALUES
	(162621695512582189, 1, '{"ticket":"Order 17 came broken, and I was charged twice."}', false),
	(162621695512582189, 2, 'process: hierarchical
task triage
Sort this: {ticket}
A short text
by Sorter
task technical
Mend this: {ticket}
A short text
by Technician
task billing
Settle this: {ticket}
A short text
by Accountant
task sales
Sell to: {ticket}
A short text
by Seller
You are Sorter. You work for a shop.
Your goal: Do the Sorter''s work well
tools: 
You are Technician. You work for a shop.
Your goal: Do the Technician''s work well
tools: 
You are Accountant. You work for a shop.
Your goal: Do the Accountant''s work well
tools: 
You are Seller. You work for a shop.
Your goal: Do the Seller''s work well
tools: ', false),
	(162621695512582189, 6, 'model: scripted
settings: {}
tools: []
schema: {"type":"object","properties":{"reason":{"type":"string"},"run":{"type":"array","items":{"type":"string","enum":["triage","technical","billing","sales"]}},"then":{"type":"string","enum":["finish","review"]},"answer":{"type":"array","items":{"type":"string","enum":["triage","technical","billing","sales"]}}},"required":["reason","run","then","answer"]}', false),
	(162621695512582189, 8, 'You manage a team.
Reply in JSON. Say what the request is about in a short "reason". List in "run" only the tasks it needs, if any; they cannot see each other. Set "then" to "finish", or to "review" to read their outputs and choose again. List in "answer" the tasks, from any round, whose outputs form the reply.
Tasks:
- triage (Sorter): Sort this: <ticket>
- technical (Technician): Mend this: <ticket>
- billing (Accountant): Settle this: <ticket>
- sales (Seller): Sell to: <ticket>', false),
	(162621695512582189, 9, '<ticket>
Order 17 came broken, and I was charged twice.
</ticket>', false),
	(162621695512582189, 11, '{"model":"scripted","messages":[{"role":"system","content":"8"},{"role":"user","content":"9"}],"response_format":{"type":"json_schema","json_schema":{"name":"answer","strict":true,"schema":{"type":"object","properties":{"reason":{"type":"string"},"run":{"type":"array","items":{"type":"string","enum":["triage","technical","billing","sales"]}},"then":{"type":"string","enum":["finish","review"]},"answer":{"type":"array","items":{"type":"string","enum":["triage","technical","billing","sales"]}}},"required":["reason","run","then","answer"],"additionalProperties":false}}}}', false),
	(162621695512582189, 12, 'http://127.0.0.1:45743/v1/chat/completions', false),
	(162621695512582189, 13, '{"reason":"as scripted","run":["shipping"],"then":"finish"}', false),
	(162621695512582189, 14, '{"choices":[{"index":0,"message":{"role":"assistant","content":"13"},"finish_reason":"stop"}],"usage":{"prompt_tokens":139,"completion_tokens":14,"total_tokens":153}}', false),
	(162621695512582189, 16, 'That reply cannot be used: the decision names the unknown task ''shipping''; the tasks are ''triage'', ''technical'', ''billing'' and ''sales''. Reply again, with JSON only.', false),
	(162621695512582189, 18, ',{"role":"assistant","content":"13"},{"role":"user","content":"16"}],"response_format":{"type":"json_schema","json_schema":{"name":"answer","strict":true,"schema":{"type":"object","properties":{"reason":{"type":"string"},"run":{"type":"array","items":{"type":"string","enum":["triage","technical","billing","sales"]}},"then":{"type":"string","enum":["finish","review"]},"answer":{"type":"array","items":{"type":"string","enum":["triage","technical","billing","sales"]}}},"required":["reason","run","then","answer"],"additionalProperties":false}}}}', false),
	(162621695512582189, 19, '{"reason":"as scripted","run":["triage"],"then":"review"}', false),
	(162621695512582189, 20, '{"choices":[{"index":0,"message":{"role":"assistant","content":"19"},"finish_reason":"stop"}],"usage":{"prompt_tokens":195,"completion_tokens":14,"total_tokens":209}}', false),
	(162621695512582189, 21, '{"reason":"as scripted","run":["triage"],"then":"review","answer":null,"note":""}', false),
	(162621695512582189, 23, '{"inputs":["ticket"],"context":[]}', false),
	(162621695512582189, 25, 'model: scripted
settings: {}', false),
	(162621695512582189, 27, 'You are Sorter. You work for a shop.
Your goal: Do the Sorter''s work well', false),
	(162621695512582189, 28, 'Sort this: Order 17 came broken, and I was charged twice.

Expected output: A short text', false),
	(162621695512582189, 30, '{"model":"scripted","messages":[{"role":"system","content":"27"},{"role":"user","content":"28"}]}', false),
	(162621695512582189, 31, 'http://127.0.0.1:44987/v1/chat/completions', false),
	(162621695512582189, 32, '{"choices":[{"index":0,"message":{"role":"assistant","content":"Damage and billing."},"finish_reason":"stop"}],"usage":{"prompt_tokens":41,"completion_tokens":4,"total_tokens":45}}', false),
	(162621695512582189, 33, 'Damage and billing.', false),
	(162621695512582189, 36, 'model: scripted
settings: {}
tools: []
schema: {"type":"object","properties":{"reason":{"type":"string"},"run":{"type":"array","items":{"type":"string","enum":["triage","technical","billing","sales"]}},"then":{"type":"string","enum":["finish","review"]},"answer":{"type":"array","items":{"type":"string","enum":["triage","technical","billing","sales"]}},"note":{"type":"string"}},"required":["reason","run","then","answer"]}', false),
	(162621695512582189, 37, '<output of="triage">
Damage and billing.
</output>

Decide again. To send a task back, run it again with a note.', false),
	(162621695512582189, 39, ',{"role":"assistant","content":"19"},{"role":"user","content":"37"}],"response_format":{"type":"json_schema","json_schema":{"name":"answer","strict":true,"schema":{"type":"object","properties":{"reason":{"type":"string"},"run":{"type":"array","items":{"type":"string","enum":["triage","technical","billing","sales"]}},"then":{"type":"string","enum":["finish","review"]},"answer":{"type":"array","items":{"type":"string","enum":["triage","technical","billing","sales"]}},"note":{"type":"string"}},"required":["reason","run","then","answer","note"],"additionalProperties":false}}}}', false),
	(162621695512582189, 40, '{"reason":"as scripted","run":["technical","billing"],"then":"finish"}', false),
	(162621695512582189, 41, '{"choices":[{"index":0,"message":{"role":"assistant","content":"40"},"finish_reason":"stop"}],"usage":{"prompt_tokens":237,"completion_tokens":17,"total_tokens":254}}', false),
	(162621695512582189, 42, '{"reason":"as scripted","run":["technical","billing"],"then":"finish","answer":null,"note":""}', false),
	(162621695512582189, 44, '{"inputs":["ticket"],"context":["triage"]}', false),
	(162621695512582189, 47, 'You are Technician. You work for a shop.
Your goal: Do the Technician''s work well', false),
	(162621695512582189, 48, 'Mend this: Order 17 came broken, and I was charged twice.

Expected output: A short text

<output of="triage">
Damage and billing.
</output>', false),
	(162621695512582189, 50, '{"model":"scripted","messages":[{"role":"system","content":"47"},{"role":"user","content":"48"}]}', false),
	(162621695512582189, 51, 'http://127.0.0.1:36353/v1/chat/completions', false),
	(162621695512582189, 55, 'You are Accountant. You work for a shop.
Your goal: Do the Accountant''s work well', false),
	(162621695512582189, 56, 'Settle this: Order 17 came broken, and I was charged twice.

Expected output: A short text

<output of="triage">
Damage and billing.
</output>', false),
	(162621695512582189, 58, '{"model":"scripted","messages":[{"role":"system","content":"55"},{"role":"user","content":"56"}]}', false),
	(162621695512582189, 59, 'http://127.0.0.1:34859/v1/chat/completions', false),
	(162621695512582189, 60, '{"choices":[{"index":0,"message":{"role":"assistant","content":"Glue it."},"finish_reason":"stop"}],"usage":{"prompt_tokens":56,"completion_tokens":2,"total_tokens":58}}', false),
	(162621695512582189, 61, 'Glue it.', false),
	(162621695512582189, 62, '{"choices":[{"index":0,"message":{"role":"assistant","content":"One charge is undone."},"finish_reason":"stop"}],"usage":{"prompt_tokens":57,"completion_tokens":5,"total_tokens":62}}', false),
	(162621695512582189, 63, 'One charge is undone.', false),
	(162621695512582189, 66, '<output of="technical">
Glue it.
</output>

<output of="billing">
One charge is undone.
</output>

Decide again. To send a task back, run it again with a note.', false),
	(162621695512582189, 68, ',{"role":"assistant","content":"40"},{"role":"user","content":"66"}],"response_format":{"type":"json_schema","json_schema":{"name":"answer","strict":true,"schema":{"type":"object","properties":{"reason":{"type":"string"},"run":{"type":"array","items":{"type":"string","enum":["triage","technical","billing","sales"]}},"then":{"type":"string","enum":["finish","review"]},"answer":{"type":"array","items":{"type":"string","enum":["triage","technical","billing","sales"]}},"note":{"type":"string"}},"required":["reason","run","then","answer","note"],"additionalProperties":false}}}}', false),
	(162621695512582189, 69, '{"reason":"as scripted","run":["technical"],"then":"review","note":"Offer a replacement."}', false),
	(162621695512582189, 70, '{"choices":[{"index":0,"message":{"role":"assistant","content":"69"},"finish_reason":"stop"}],"usage":{"prompt_tokens":295,"completion_tokens":22,"total_tokens":317}}', false),
	(162621695512582189, 71, '{"reason":"as scripted","run":["technical"],"then":"review","answer":null,"note":"Offer a replacement."}', false),
	(162621695512582189, 73, '{"inputs":["ticket"],"context":["triage","billing"]}', false),
	(162621695512582189, 75, 'Your manager sent this back: Offer a replacement.
Give a corrected answer in full.

<output of="billing">
One charge is undone.
</output>', false),
	(162621695512582189, 77, ',{"role":"assistant","content":"Glue it."},{"role":"user","content":"75"}]}', false),
	(162621695512582189, 78, '{"choices":[{"index":0,"message":{"role":"assistant","content":"We send a new one. [Offer a replacement]"},"finish_reason":"stop"}],"usage":{"prompt_tokens":93,"completion_tokens":10,"total_tokens":103}}', false),
	(162621695512582189, 79, 'We send a new one. [Offer a replacement]', false),
	(162621695512582189, 82, '<output of="technical">
We send a new one. [Offer a replacement]
</output>

Decide again. To send a task back, run it again with a note.', false),
	(162621695512582189, 84, ',{"role":"assistant","content":"69"},{"role":"user","content":"82"}],"response_format":{"type":"json_schema","json_schema":{"name":"answer","strict":true,"schema":{"type":"object","properties":{"reason":{"type":"string"},"run":{"type":"array","items":{"type":"string","enum":["triage","technical","billing","sales"]}},"then":{"type":"string","enum":["finish","review"]},"answer":{"type":"array","items":{"type":"string","enum":["triage","technical","billing","sales"]}},"note":{"type":"string"}},"required":["reason","run","then","answer","note"],"additionalProperties":false}}}}', false),
	(162621695512582189, 85, '{"reason":"as scripted","run":[],"then":"finish","answer":["technical","billing"]}', false),
	(162621695512582189, 86, '{"choices":[{"index":0,"message":{"role":"assistant","content":"85"},"finish_reason":"stop"}],"usage":{"prompt_tokens":352,"completion_tokens":20,"total_tokens":372}}', false),
	(162621695512582189, 87, '{"reason":"as scripted","run":[],"then":"finish","answer":["technical","billing"],"note":""}', false),
	(162621695512582189, 89, '', false),
	(162621695512582189, 91, '{"inputs":[],"context":["technical","billing"]}', false),
	(162621695512582189, 94, 'You manage a team.', false),
	(162621695512582189, 95, '<output of="technical">
We send a new one. [Offer a replacement]
</output>

<output of="billing">
One charge is undone.
</output>

Write one reply, without tags, that has every fact and step of these answers, once. Add nothing.', false),
	(162621695512582189, 97, '{"model":"scripted","messages":[{"role":"system","content":"You manage a team."},{"role":"user","content":"95"}]}', false),
	(162621695512582189, 98, 'Merged. [We send a new one; One charge is undone]', false),
	(162621695512582189, 99, '{"choices":[{"index":0,"message":{"role":"assistant","content":"98"},"finish_reason":"stop"}],"usage":{"prompt_tokens":62,"completion_tokens":12,"total_tokens":74}}', false),
	(162621696114926530, 1, '{"ticket":"Order 17 came broken, and I was charged twice."}', false),
	(162621696114926530, 2, 'process: hierarchical
task job
Answer this: {ticket}
A short text
by the manager
You are Writer. You work for a shop.
Your goal: Do the Writer''s work well
tools: 
You are Finder. You work for a shop.
Your goal: Do the Finder''s work well
tools: look_up', false),
	(162621696114926530, 5, '{"inputs":["ticket"],"context":[]}', false),
	(162621696114926530, 7, 'model: scripted
settings: {}
tools: [["delegate","Hand a part of the job to a coworker, who gets your inputs too. Calls run at once. Coworkers:\n- Writer: Do the Writer''s work well\n- Finder: Do the Finder''s work well (tools: look_up)",{"type":"object","properties":{"coworker":{"type":"string","enum":["Writer","Finder"]},"task":{"type":"string","description":"what to produce"},"expected_output":{"type":"string","description":"in what form"},"leave_alone":{"type":"string","description":"what not to do"},"use_results":{"type":"array","items":{"type":"string"},"description":"ids of earlier results that it needs"}},"required":["coworker","task","expected_output"]}]]
schema: null', false),
	(162621696114926530, 9, 'You are manager. 
Your goal: Split the job, delegate each part, and answer once it is done.', false),
	(162621696114926530, 10, 'Answer this: Order 17 came broken, and I was charged twice.

Expected output: A short text', false),
	(162621696114926530, 12, '{"model":"scripted","tools":[{"type":"function","function":{"name":"delegate","description":"Hand a part of the job to a coworker, who gets your inputs too. Calls run at once. Coworkers:\n- Writer: Do the Writer''s work well\n- Finder: Do the Finder''s work well (tools: look_up)","parameters":{"type":"object","properties":{"coworker":{"type":"string","enum":["Writer","Finder"]},"task":{"type":"string","description":"what to produce"},"expected_output":{"type":"string","description":"in what form"},"leave_alone":{"type":"string","description":"what not to do"},"use_results":{"type":"array","items":{"type":"string"},"description":"ids of earlier results that it needs"}},"required":["coworker","task","expected_output"]}}}],"messages":[{"role":"system","content":"9"},{"role":"user","content":"10"}]}', false),
	(162621696114926530, 13, 'http://127.0.0.1:45317/v1/chat/completions', false),
	(162621696114926530, 14, '{"coworker":"Writer","task":"Find the parcel","expected_output":"One line"}', false),
	(162621696114926530, 15, '{"choices":[{"index":0,"message":{"role":"assistant","content":null,"tool_calls":[{"id":"call_1_0","type":"function","function":{"name":"delegate","arguments":"14"}}]},"finish_reason":"tool_calls"}],"usage":{"prompt_tokens":46,"completion_tokens":1,"total_tokens":47}}', false),
	(162621696114926530, 16, '', false),
	(162621696114926530, 17, '{"calls":[["call_1_0","delegate","14"]]}', false),
	(162621696114926530, 19, '{"brief":"Find the parcel\n\nExpected output: One line","inputs":["ticket"],"context":[]}', false),
	(162621696114926530, 21, 'model: scripted
settings: {}', false),
	(162621696114926530, 23, 'You are Writer. You work for a shop.
Your goal: Do the Writer''s work well', false),
	(162621696114926530, 24, 'Find the parcel

Expected output: One line
Only if this is outside your role, reply NOT_MY_ROLE and why.

<ticket>
Order 17 came broken, and I was charged twice.
</ticket>', false),
	(162621696114926530, 26, '{"model":"scripted","messages":[{"role":"system","content":"23"},{"role":"user","content":"24"}]}', false),
	(162621696114926530, 27, 'http://127.0.0.1:45145/v1/chat/completions', false),
	(162621696114926530, 28, '{"choices":[{"index":0,"message":{"role":"assistant","content":"NOT_MY_ROLE I only write."},"finish_reason":"stop"}],"usage":{"prompt_tokens":62,"completion_tokens":6,"total_tokens":68}}', false),
	(162621696114926530, 29, 'NOT_MY_ROLE I only write.', false),
	(162621696114926530, 32, 'Error: Writer failed: ''Writer'' declined the brief: I only write.. Do not make up its result.', false),
	(162621696114926530, 34, ',{"role":"assistant","content":"","tool_calls":[{"id":"call_1_0","type":"function","function":{"name":"delegate","arguments":"14"}}]},{"role":"tool","content":"32","tool_call_id":"call_1_0"}]}', false),
	(162621696114926530, 35, '{"coworker":"Finder","task":"Find the parcel","expected_output":"One line","leave_alone":"The bill"}', false),
	(162621696114926530, 36, '{"choices":[{"index":0,"message":{"role":"assistant","content":null,"tool_calls":[{"id":"call_2_0","type":"function","function":{"name":"delegate","arguments":"35"}}]},"finish_reason":"tool_calls"}],"usage":{"prompt_tokens":70,"completion_tokens":1,"total_tokens":71}}', false),
	(162621696114926530, 37, '{"calls":[["call_2_0","delegate","35"]]}', false),
	(162621696114926530, 39, '{"brief":"Find the parcel\n\nExpected output: One line\nLeave alone: The bill","inputs":["ticket"],"context":[]}', false),
	(162621696114926530, 41, 'model: scripted
settings: {}
tools: [["look_up","Find an order.",{"additionalProperties":false,"properties":{"order":{"type":"integer"}},"required":["order"],"type":"object"}]]
schema: null', false),
	(162621696114926530, 43, 'You are Finder. You work for a shop.
Your goal: Do the Finder''s work well', false),
	(162621696114926530, 44, 'Find the parcel

Expected output: One line
Leave alone: The bill
Only if this is outside your role, reply NOT_MY_ROLE and why.

<ticket>
Order 17 came broken, and I was charged twice.
</ticket>', false),
	(162621696114926530, 46, '{"model":"scripted","tools":[{"type":"function","function":{"name":"look_up","description":"Find an order.","parameters":{"additionalProperties":false,"properties":{"order":{"type":"integer"}},"required":["order"],"type":"object"}}}],"messages":[{"role":"system","content":"43"},{"role":"user","content":"44"}]}', false),
	(162621696114926530, 47, 'http://127.0.0.1:32867/v1/chat/completions', false),
	(162621696114926530, 48, '{"choices":[{"index":0,"message":{"role":"assistant","content":null,"tool_calls":[{"id":"call_1_0","type":"function","function":{"name":"look_up","arguments":"{\"order\":17}"}}]},"finish_reason":"tool_calls"}],"usage":{"prompt_tokens":67,"completion_tokens":1,"total_tokens":68}}', false),
	(162621696114926530, 49, '{"calls":[["call_1_0","look_up","{\"order\":17}"]]}', false),
	(162621696114926530, 51, '{"order":17}', false),
	(162621696114926530, 53, 'parcel 17 left the depot', false),
	(162621696114926530, 56, ',{"role":"assistant","content":"","tool_calls":[{"id":"call_1_0","type":"function","function":{"name":"look_up","arguments":"{\"order\":17}"}}]},{"role":"tool","content":"parcel 17 left the depot","tool_call_id":"call_1_0"}]}', false),
	(162621696114926530, 57, '{"choices":[{"index":0,"message":{"role":"assistant","content":"It left on Monday."},"finish_reason":"stop"}],"usage":{"prompt_tokens":74,"completion_tokens":4,"total_tokens":78}}', false),
	(162621696114926530, 58, 'It left on Monday.', false),
	(162621696114926530, 60, '<result id="r2">
It left on Monday.
</result>', false),
	(162621696114926530, 62, ',{"role":"assistant","content":"","tool_calls":[{"id":"call_2_0","type":"function","function":{"name":"delegate","arguments":"35"}}]},{"role":"tool","content":"<result id=\"r2\">\nIt left on Monday.\n</result>","tool_call_id":"call_2_0"}]}', false),
	(162621696114926530, 63, '{"choices":[{"index":0,"message":{"role":"assistant","content":null,"tool_calls":[{"id":"call_3_0","type":"function","function":{"name":"delegate","arguments":"35"}}]},"finish_reason":"tool_calls"}],"usage":{"prompt_tokens":81,"completion_tokens":1,"total_tokens":82}}', false),
	(162621696114926530, 64, '{"calls":[["call_3_0","delegate","35"]]}', false),
	(162621696114926530, 67, 'You asked for this before. Use the result r2, and do not ask again.', false),
	(162621696114926530, 69, ',{"role":"assistant","content":"","tool_calls":[{"id":"call_3_0","type":"function","function":{"name":"delegate","arguments":"35"}}]},{"role":"tool","content":"67","tool_call_id":"call_3_0"}]}', false),
	(162621696114926530, 70, '{"coworker":"Nobody","task":"Write the letter","expected_output":"One line"}', false),
	(162621696114926530, 71, '{"choices":[{"index":0,"message":{"role":"assistant","content":null,"tool_calls":[{"id":"call_4_0","type":"function","function":{"name":"delegate","arguments":"70"}}]},"finish_reason":"tool_calls"}],"usage":{"prompt_tokens":99,"completion_tokens":1,"total_tokens":100}}', false),
	(162621696114926530, 72, '{"calls":[["call_4_0","delegate","70"]]}', false),
	(162621696114926530, 74, 'Error: delegate did not run. coworker must be one of ''Writer'' and ''Finder'', not ''Nobody''. Correct the arguments.', false),
	(162621696114926530, 78, ',{"role":"assistant","content":"","tool_calls":[{"id":"call_4_0","type":"function","function":{"name":"delegate","arguments":"70"}}]},{"role":"tool","content":"74","tool_call_id":"call_4_0"}]}', false),
	(162621696114926530, 79, '{"coworker":"Writer","task":"Write the letter","expected_output":"One line","use_results":["r2"]}', false),
	(162621696114926530, 80, '{"choices":[{"index":0,"message":{"role":"assistant","content":null,"tool_calls":[{"id":"call_5_0","type":"function","function":{"name":"delegate","arguments":"79"}}]},"finish_reason":"tool_calls"}],"usage":{"prompt_tokens":127,"completion_tokens":1,"total_tokens":128}}', false),
	(162621696114926530, 81, '{"calls":[["call_5_0","delegate","79"]]}', false),
	(162621696114926530, 83, '{"brief":"Write the letter\n\nExpected output: One line","inputs":["ticket"],"context":["r2"]}', false),
	(162621696114926530, 86, 'Write the letter

Expected output: One line
Only if this is outside your role, reply NOT_MY_ROLE and why.

<ticket>
Order 17 came broken, and I was charged twice.
</ticket>

<output of="r2">
It left on Monday.
</output>', false),
	(162621696114926530, 88, '{"model":"scripted","messages":[{"role":"system","content":"23"},{"role":"user","content":"86"}]}', false),
	(162621696114926530, 89, '{"choices":[{"index":0,"message":{"role":"assistant","content":"Dear customer, it left."},"finish_reason":"stop"}],"usage":{"prompt_tokens":74,"completion_tokens":5,"total_tokens":79}}', false),
	(162621696114926530, 90, 'Dear customer, it left.', false),
	(162621696114926530, 92, '<result id="r4">
Dear customer, it left.
</result>', false),
	(162621696114926530, 94, ',{"role":"assistant","content":"","tool_calls":[{"id":"call_5_0","type":"function","function":{"name":"delegate","arguments":"79"}}]},{"role":"tool","content":"92","tool_call_id":"call_5_0"}]}', false),
	(162621696114926530, 95, '{"choices":[{"index":0,"message":{"role":"assistant","content":"Done. [It left on Monday; Dear customer]"},"finish_reason":"stop"}],"usage":{"prompt_tokens":140,"completion_tokens":10,"total_tokens":150}}', false),
	(162621696114926530, 96, 'Done. [It left on Monday; Dear customer]', false),
	(162621696625021331, 1, '{"complaints":["A cracked vase.","A double charge.","A rude driver.","A torn box."]}', false),
	(162621696625021331, 2, 'process: sequential
task labels
Label each of {complaints}.
A short text
by Sorter
task damaged
You are Sorter. You work for a shop.
Your goal: Do the Sorter''s work well
tools: ', false),
	(162621696625021331, 5, '{"inputs":["complaints"],"context":[]}', false),
	(162621696625021331, 8, 'model: scripted
settings: {}
tools: []
schema: {"type":"object","properties":{"items":{"type":"array","items":{"type":"object","properties":{"id":{"type":"integer"},"result":{"properties":{"topic":{"enum":["billing","damage","other"],"type":"string"}},"required":["topic"],"type":"object"}},"required":["id","result"]}}},"required":["items"]}', false),
	(162621696625021331, 10, 'You are Sorter. You work for a shop.
Your goal: Do the Sorter''s work well', false),
	(162621696625021331, 11, 'Label each of the items below.

Expected output: A short text
Give one result for each item, with its id.
Reply with JSON only: {"items": [{"id": integer, "result": {"topic": "billing"|"damage"|"other"}}, ...]}

<item id="0">
A cracked vase.
</item>

<item id="1">
A double charge.
</item>

<item id="2">
A rude driver.
</item>', false),
	(162621696625021331, 13, '{"model":"scripted","messages":[{"role":"system","content":"10"},{"role":"user","content":"11"}],"response_format":{"type":"json_schema","json_schema":{"name":"answer","strict":true,"schema":{"type":"object","properties":{"items":{"type":"array","items":{"type":"object","properties":{"id":{"type":"integer"},"result":{"properties":{"topic":{"enum":["billing","damage","other"],"type":"string"}},"required":["topic"],"type":"object","additionalProperties":false}},"required":["id","result"],"additionalProperties":false}}},"required":["items"],"additionalProperties":false}}}}', false),
	(162621696625021331, 14, 'http://127.0.0.1:40747/v1/chat/completions', false),
	(162621696625021331, 15, '{"items":[{"id":0,"result":{"topic":"damage"}},{"id":2,"result":{"topic":"other"}}]}', false),
	(162621696625021331, 16, '{"choices":[{"index":0,"message":{"role":"assistant","content":"15"},"finish_reason":"stop"}],"usage":{"prompt_tokens":101,"completion_tokens":21,"total_tokens":122}}', false),
	(162621696625021331, 19, 'Label each of the items below.

Expected output: A short text
Give one result for each item, with its id.
Reply with JSON only: {"items": [{"id": integer, "result": {"topic": "billing"|"damage"|"other"}}, ...]}

<item id="1">
A double charge.
</item>

Item 1 is asked for again: it had no result', false),
	(162621696625021331, 21, '{"model":"scripted","messages":[{"role":"system","content":"10"},{"role":"user","content":"19"}],"response_format":{"type":"json_schema","json_schema":{"name":"answer","strict":true,"schema":{"type":"object","properties":{"items":{"type":"array","items":{"type":"object","properties":{"id":{"type":"integer"},"result":{"properties":{"topic":{"enum":["billing","damage","other"],"type":"string"}},"required":["topic"],"type":"object","additionalProperties":false}},"required":["id","result"],"additionalProperties":false}}},"required":["items"],"additionalProperties":false}}}}', false),
	(162621696625021331, 22, '{"items":[{"id":1,"result":{"topic":"billing"}}]}', false),
	(162621696625021331, 23, '{"choices":[{"index":0,"message":{"role":"assistant","content":"22"},"finish_reason":"stop"}],"usage":{"prompt_tokens":93,"completion_tokens":12,"total_tokens":105}}', false),
	(162621696625021331, 24, '', false),
	(162621696625021331, 28, 'Label each of the items below.

Expected output: A short text
Give one result for each item, with its id.
Reply with JSON only: {"items": [{"id": integer, "result": {"topic": "billing"|"damage"|"other"}}, ...]}

<item id="3">
A torn box.
</item>', false),
	(162621696625021331, 30, '{"model":"scripted","messages":[{"role":"system","content":"10"},{"role":"user","content":"28"}],"response_format":{"type":"json_schema","json_schema":{"name":"answer","strict":true,"schema":{"type":"object","properties":{"items":{"type":"array","items":{"type":"object","properties":{"id":{"type":"integer"},"result":{"properties":{"topic":{"enum":["billing","damage","other"],"type":"string"}},"required":["topic"],"type":"object","additionalProperties":false}},"required":["id","result"],"additionalProperties":false}}},"required":["items"],"additionalProperties":false}}}}', false),
	(162621696625021331, 31, '{"items":[{"id":3,"result":{"topic":"damage"}}]}', false),
	(162621696625021331, 32, '{"choices":[{"index":0,"message":{"role":"assistant","content":"31"},"finish_reason":"stop"}],"usage":{"prompt_tokens":80,"completion_tokens":12,"total_tokens":92}}', false),
	(162621696625021331, 33, '[{"topic":"damage"},{"topic":"billing"},{"topic":"other"},{"topic":"damage"}]', false),
	(162621696625021331, 35, '{"inputs":["complaints"],"context":["labels"]}', false),
	(162621696625021331, 37, 'input complaints
output of labels: 3406feba409e0659', false),
	(162621696625021331, 39, '["A cracked vase.","A torn box."]', false),
	(162621696850351483, 1, '{"ticket":"Order 17 came broken, and I was charged twice."}', false),
	(162621696850351483, 2, 'process: sequential
task reply
Answer this: {ticket}
A short text
by Clerk
You are Clerk. You work for a shop.
Your goal: Do the Clerk''s work well
tools: ', false),
	(162621696850351483, 5, '{"inputs":["ticket"],"context":[]}', false),
	(162621696850351483, 7, 'model: scripted
settings: {}', false),
	(162621696850351483, 9, 'You are Clerk. You work for a shop.
Your goal: Do the Clerk''s work well', false),
	(162621696850351483, 10, 'Answer this: Order 17 came broken, and I was charged twice.

Expected output: A short text', false),
	(162621696850351483, 12, '{"model":"scripted","messages":[{"role":"system","content":"9"},{"role":"user","content":"10"}]}', false),
	(162621696850351483, 13, 'http://127.0.0.1:39725/v1/chat/completions', false),
	(162621696850351483, 14, '{"choices":[{"index":0,"message":{"role":"assistant","content":"Tough luck."},"finish_reason":"stop"}],"usage":{"prompt_tokens":41,"completion_tokens":2,"total_tokens":43}}', false),
	(162621696850351483, 15, 'Tough luck.', false),
	(162621696850351483, 17, '4054e6d5dd4b30d6', false),
	(162621696850351483, 19, '[false,"Apologise first."]', false),
	(162621696850351483, 21, 'That answer was rejected: Apologise first.
Give a corrected answer in full.', false),
	(162621696850351483, 23, ',{"role":"assistant","content":"Tough luck."},{"role":"user","content":"21"}]}', false),
	(162621696850351483, 24, '{"choices":[{"index":0,"message":{"role":"assistant","content":"Sorry."},"finish_reason":"stop"}],"usage":{"prompt_tokens":63,"completion_tokens":1,"total_tokens":64}}', false),
	(162621696850351483, 25, 'Sorry.', false),
	(162621696850351483, 27, '26c10df5beb64a5f', false),
	(162621696850351483, 29, '[true,"Sorry."]', false),
	(162621696850351483, 32, 'model: scripted
settings: {}
tools: []
schema: {"properties":{"feedback":{"type":"string"},"passed":{"type":"boolean"}},"required":["feedback","passed"],"type":"object"}', false),
	(162621696850351483, 34, 'Does the output meet this rule? Rule: Names a day.
Reply with JSON only: {"feedback": string, "passed": boolean}

<output of="reply">
Sorry.
</output>', false),
	(162621696850351483, 36, '{"model":"scripted","messages":[{"role":"user","content":"34"}],"response_format":{"type":"json_schema","json_schema":{"name":"answer","strict":true,"schema":{"properties":{"feedback":{"type":"string"},"passed":{"type":"boolean"}},"required":["feedback","passed"],"type":"object","additionalProperties":false}}}}', false),
	(162621696850351483, 37, '{"choices":[{"index":0,"message":{"role":"assistant","content":"{\"feedback\":\"It names no day.\",\"passed\":false}"},"finish_reason":"stop"}],"usage":{"prompt_tokens":38,"completion_tokens":11,"total_tokens":49}}', false),
	(162621696850351483, 38, '{"feedback":"It names no day.","passed":false}', false),
	(162621696850351483, 40, 'That answer was rejected: It names no day.
Give a corrected answer in full.', false),
	(162621696850351483, 42, ',{"role":"assistant","content":"Sorry."},{"role":"user","content":"40"}]}', false),
	(162621696850351483, 43, '{"choices":[{"index":0,"message":{"role":"assistant","content":"Sorry, it comes on Friday."},"finish_reason":"stop"}],"usage":{"prompt_tokens":84,"completion_tokens":6,"total_tokens":90}}', false),
	(162621696850351483, 44, 'Sorry, it comes on Friday.', false),
	(162621696850351483, 46, '5989e667d676019d', false),
	(162621696850351483, 48, '[true,"Sorry, it comes on Friday."]', false),
	(162621696850351483, 52, 'Does the output meet this rule? Rule: Names a day.
Reply with JSON only: {"feedback": string, "passed": boolean}

<output of="reply">
Sorry, it comes on Friday.
</output>', false),
	(162621696850351483, 54, '{"model":"scripted","messages":[{"role":"user","content":"52"}],"response_format":{"type":"json_schema","json_schema":{"name":"answer","strict":true,"schema":{"properties":{"feedback":{"type":"string"},"passed":{"type":"boolean"}},"required":["feedback","passed"],"type":"object","additionalProperties":false}}}}', false),
	(162621696850351483, 55, '{"choices":[{"index":0,"message":{"role":"assistant","content":"{\"feedback\":\"Good. []\",\"passed\":true}"},"finish_reason":"stop"}],"usage":{"prompt_tokens":43,"completion_tokens":9,"total_tokens":52}}', false),
	(162621696850351483, 56, '{"feedback":"Good. []","passed":true}', false),
	(162621697195390654, 1, '{}', false),
	(162621697195390654, 2, '', false),
	(162621697195390654, 6, '{"request":"Greet the customer."}', false),
	(162621697195390654, 8, '{"inputs":["request"],"context":[]}', false),
	(162621697195390654, 10, 'model: scripted
settings: {}', false),
	(162621697195390654, 12, 'You are Greeter. You work for a shop.
Your goal: Do the Greeter''s work well', false),
	(162621697195390654, 13, 'Greet the customer.

Expected output: Your answer.', false),
	(162621697195390654, 15, '{"model":"scripted","messages":[{"role":"system","content":"12"},{"role":"user","content":"13"}]}', false),
	(162621697195390654, 16, 'http://127.0.0.1:45241/v1/chat/completions', false),
	(162621697195390654, 17, '{"choices":[{"index":0,"message":{"role":"assistant","content":"Good day."},"finish_reason":"stop"}],"usage":{"prompt_tokens":32,"completion_tokens":2,"total_tokens":34}}', false),
	(162621697195390654, 18, 'Good day.', false),
	(162621697195390654, 21, 'Name a vase.', false),
	(162621697195390654, 23, '{"model":"scripted","messages":[{"role":"user","content":"Name a vase."}]}', false),
	(162621697195390654, 24, 'http://127.0.0.1:36233/v1/chat/completions', false),
	(162621697195390654, 25, '{"choices":[{"index":0,"message":{"role":"assistant","content":"No idea."},"finish_reason":"stop"}],"usage":{"prompt_tokens":4,"completion_tokens":2,"total_tokens":6}}', false),
	(162621697195390654, 26, 'No idea.', false),
	(162621697195390654, 28, 'model: scripted
settings: {}
tools: []
schema: {"properties":{"topic":{"enum":["billing","damage","other"],"type":"string"}},"required":["topic"],"type":"object"}', false),
	(162621697195390654, 30, 'A cracked vase.
Reply with JSON only: {"topic": "billing"|"damage"|"other"}', false),
	(162621697195390654, 32, '{"model":"scripted","messages":[{"role":"user","content":"30"}],"response_format":{"type":"json_schema","json_schema":{"name":"answer","strict":true,"schema":{"properties":{"topic":{"enum":["billing","damage","other"],"type":"string"}},"required":["topic"],"type":"object","additionalProperties":false}}}}', false),
	(162621697195390654, 33, '{"choices":[{"index":0,"message":{"role":"assistant","content":"{\"topic\":\"damage\"}"},"finish_reason":"stop"}],"usage":{"prompt_tokens":19,"completion_tokens":4,"total_tokens":23}}', false),
	(162621697195390654, 34, '{"topic":"damage"}', false),
	(162621697195390654, 36, 'model: scripted
settings: {}
tools: []
schema: {"properties":{"level":{"type":"integer"},"due":{"format":"date","type":"string"}},"required":["level","due"],"type":"object"}', false),
	(162621697195390654, 38, 'A cracked vase.
Reply with JSON only: {"level": integer, "due": date}', false),
	(162621697195390654, 40, '{"model":"scripted","messages":[{"role":"user","content":"38"}],"response_format":{"type":"json_schema","json_schema":{"name":"answer","strict":true,"schema":{"properties":{"level":{"type":"integer"},"due":{"format":"date","type":"string"}},"required":["level","due"],"type":"object","additionalProperties":false}}}}', false),
	(162621697195390654, 41, '{"choices":[{"index":0,"message":{"role":"assistant","content":"{\"level\":2,\"due\":\"2026-05-04\"}"},"finish_reason":"stop"}],"usage":{"prompt_tokens":18,"completion_tokens":7,"total_tokens":25}}', false),
	(162621697195390654, 42, '{"level":2,"due":"2026-05-04"}', false),
	(162621697195390654, 47, 'Be strict.', false),
	(162621697195390654, 48, 'A double charge.
Reply with JSON only: {"topic": "billing"|"damage"|"other"}', false),
	(162621697195390654, 50, '{"model":"scripted","messages":[{"role":"system","content":"Be strict."},{"role":"user","content":"48"}],"response_format":{"type":"json_schema","json_schema":{"name":"answer","strict":true,"schema":{"properties":{"topic":{"enum":["billing","damage","other"],"type":"string"}},"required":["topic"],"type":"object","additionalProperties":false}}}}', false),
	(162621697195390654, 51, '{"choices":[{"index":0,"message":{"role":"assistant","content":"No idea."},"finish_reason":"stop"}],"usage":{"prompt_tokens":22,"completion_tokens":2,"total_tokens":24}}', false),
	(162621697195390654, 53, 'That reply cannot be used: there is no JSON in it. Reply again, with JSON only.', false),
	(162621697195390654, 55, ',{"role":"assistant","content":"No idea."},{"role":"user","content":"53"}],"response_format":{"type":"json_schema","json_schema":{"name":"answer","strict":true,"schema":{"properties":{"topic":{"enum":["billing","damage","other"],"type":"string"}},"required":["topic"],"type":"object","additionalProperties":false}}}}', false),
	(162621697195390654, 56, '{"choices":[{"index":0,"message":{"role":"assistant","content":"{\"topic\":\"billing\"}"},"finish_reason":"stop"}],"usage":{"prompt_tokens":45,"completion_tokens":4,"total_tokens":49}}', false),
	(162621697195390654, 57, '{"topic":"billing"}', false),
	(162621697195390654, 60, 'A torn box.
Reply with JSON only: {"topic": "billing"|"damage"|"other"}', false),
	(162621697195390654, 62, '{"model":"scripted","messages":[{"role":"user","content":"60"}],"response_format":{"type":"json_schema","json_schema":{"name":"answer","strict":true,"schema":{"properties":{"topic":{"enum":["billing","damage","other"],"type":"string"}},"required":["topic"],"type":"object","additionalProperties":false}}}}', false),
	(162621697195390654, 63, 'http://127.0.0.1:34025/v1/chat/completions', false),
	(162621697195390654, 64, '{"choices":[{"index":0,"message":{"role":"assistant","content":"{\"topic\":\"damage\"}"},"finish_reason":"stop"}],"usage":{"prompt_tokens":18,"completion_tokens":4,"total_tokens":22}}', false),
	(162621697195390654, 66, '{"ticket":"Order 17 came broken, and I was charged twice."}', false),
	(162621697195390654, 68, '{"inputs":["ticket"],"context":[]}', false),
	(162621697195390654, 71, 'You are Analyst. You work for a shop.
Your goal: Do the Analyst''s work well', false),
	(162621697195390654, 72, 'Summarise: Order 17 came broken, and I was charged twice.

Expected output: A short text', false),
	(162621697195390654, 74, '{"model":"scripted","messages":[{"role":"system","content":"71"},{"role":"user","content":"72"}]}', false),
	(162621697195390654, 75, 'http://127.0.0.1:36363/v1/chat/completions', false),
	(162621697195390654, 76, '{"choices":[{"index":0,"message":{"role":"assistant","content":"A parcel broke."},"finish_reason":"stop"}],"usage":{"prompt_tokens":42,"completion_tokens":3,"total_tokens":45}}', false),
	(162621697195390654, 77, 'A parcel broke.', false),
	(162621697195390654, 79, '{"inputs":[],"context":["summary"]}', false),
	(162621697195390654, 82, 'You are Lawyer. You work for a shop.
Your goal: Do the Lawyer''s work well', false),
	(162621697195390654, 83, 'Rate the risk.

Expected output: A short text
Write it in Markdown.

<output of="summary">
A parcel broke.
</output>', false),
	(162621697195390654, 85, '{"model":"scripted","messages":[{"role":"system","content":"82"},{"role":"user","content":"83"}]}', false),
	(162621697195390654, 86, 'http://127.0.0.1:34349/v1/chat/completions', false),
	(162621697195390654, 87, '{"choices":[{"index":0,"message":{"role":"assistant","content":"Low. [A parcel broke]"},"finish_reason":"stop"}],"usage":{"prompt_tokens":48,"completion_tokens":5,"total_tokens":53}}', false),
	(162621697195390654, 88, 'Low. [A parcel broke]', false),
	(162621697195390654, 90, '{"inputs":["ticket"],"context":["summary","risk"]}', false),
	(162621697195390654, 93, 'You are Writer. You work for a shop.
Your goal: Do the Writer''s work well', false),
	(162621697195390654, 94, 'Write the reply.

Expected output: A short text

<ticket>
Order 17 came broken, and I was charged twice.
</ticket>

<output of="summary">
A parcel broke.
</output>

<output of="risk">
Low. [A parcel broke]
</output>', false),
	(162621697195390654, 96, '{"model":"scripted","messages":[{"role":"system","content":"93"},{"role":"user","content":"94"}]}', false),
	(162621697195390654, 97, 'http://127.0.0.1:41887/v1/chat/completions', false),
	(162621697195390654, 98, '{"choices":[{"index":0,"message":{"role":"assistant","content":"Sorry. [A parcel broke; Low.; charged twice]"},"finish_reason":"stop"}],"usage":{"prompt_tokens":73,"completion_tokens":11,"total_tokens":84}}', false),
	(162621697195390654, 99, 'Sorry. [A parcel broke; Low.; charged twice]', false),
	(162621697625096832, 1, '{"ticket":"Order 17 came broken, and I was charged twice."}', false),
	(162621697625096832, 2, 'process: sequential
task reply
Answer this: {ticket}
A short text
by Clerk
You are Clerk. You work for a shop.
Your goal: Do the Clerk''s work well
tools: courier', false),
	(162621697625096832, 5, '{"inputs":["ticket"],"context":[]}', false),
	(162621697625096832, 7, 'model: scripted
settings: {}
tools: [["delegate","Hand a part of the job to a coworker, who gets your inputs too. Calls run at once. Coworkers:\n- Porter: Do the Porter''s work well",{"type":"object","properties":{"coworker":{"type":"string","enum":["Porter"]},"task":{"type":"string","description":"what to produce"},"expected_output":{"type":"string","description":"in what form"},"leave_alone":{"type":"string","description":"what not to do"},"use_results":{"type":"array","items":{"type":"string"},"description":"ids of earlier results that it needs"}},"required":["coworker","task","expected_output"]}],["courier","Book a courier.",{"additionalProperties":false,"properties":{"order":{"type":"integer"}},"required":["order"],"type":"object"}]]
schema: null', false),
	(162621697625096832, 9, 'You are Clerk. You work for a shop.
Your goal: Do the Clerk''s work well', false),
	(162621697625096832, 10, 'Answer this: Order 17 came broken, and I was charged twice.

Expected output: A short text', false),
	(162621697625096832, 12, '{"model":"scripted","tools":[{"type":"function","function":{"name":"delegate","description":"Hand a part of the job to a coworker, who gets your inputs too. Calls run at once. Coworkers:\n- Porter: Do the Porter''s work well","parameters":{"type":"object","properties":{"coworker":{"type":"string","enum":["Porter"]},"task":{"type":"string","description":"what to produce"},"expected_output":{"type":"string","description":"in what form"},"leave_alone":{"type":"string","description":"what not to do"},"use_results":{"type":"array","items":{"type":"string"},"description":"ids of earlier results that it needs"}},"required":["coworker","task","expected_output"]}}},{"type":"function","function":{"name":"courier","description":"Book a courier.","parameters":{"additionalProperties":false,"properties":{"order":{"type":"integer"}},"required":["order"],"type":"object"}}}],"messages":[{"role":"system","content":"9"},{"role":"user","content":"10"}]}', false),
	(162621697625096832, 13, 'http://127.0.0.1:35641/v1/chat/completions', false),
	(162621697625096832, 14, '{"coworker":"Porter","task":"Price the vase","expected_output":"One line"}', false),
	(162621697625096832, 15, '{"choices":[{"index":0,"message":{"role":"assistant","content":null,"tool_calls":[{"id":"call_1_0","type":"function","function":{"name":"courier","arguments":"{\"order\":17}"}},{"id":"call_1_1","type":"function","function":{"name":"delegate","arguments":"14"}}]},"finish_reason":"tool_calls"}],"usage":{"prompt_tokens":41,"completion_tokens":1,"total_tokens":42}}', false),
	(162621697625096832, 16, '', false),
	(162621697625096832, 17, '{"calls":[["call_1_0","courier","{\"order\":17}"],["call_1_1","delegate","14"]]}', false),
	(162621697625096832, 19, '{"order":17}', false),
	(162621697625096832, 22, '{"brief":"Price the vase\n\nExpected output: One line","inputs":["ticket"],"context":[]}', false),
	(162621697625096832, 24, 'model: scripted
settings: {}', false),
	(162621697625096832, 26, 'You are Porter. You work for a shop.
Your goal: Do the Porter''s work well', false),
	(162621697625096832, 27, 'Price the vase

Expected output: One line
Only if this is outside your role, reply NOT_MY_ROLE and why.

<ticket>
Order 17 came broken, and I was charged twice.
</ticket>', false),
	(162621697625096832, 29, '{"model":"scripted","messages":[{"role":"system","content":"26"},{"role":"user","content":"27"}]}', false),
	(162621697625096832, 30, 'http://127.0.0.1:39125/v1/chat/completions', false),
	(162621697625096832, 31, 'Error: ConnectionError: the courier does not answer', false),
	(162621697625096832, 32, '{"failure":"tool-error","message":"courier raised ConnectionError: the courier does not answer (programs.py, line 185)","of_input":false}', false),
	(162621697625096832, 33, '{"choices":[{"index":0,"message":{"role":"assistant","content":"NOT_MY_ROLE I only carry."},"finish_reason":"stop"}],"usage":{"prompt_tokens":62,"completion_tokens":6,"total_tokens":68}}', false),
	(162621697625096832, 34, 'NOT_MY_ROLE I only carry.', false),
	(162621697625096832, 38, 'courier({"order":17})
delegate({"coworker":"Porter","task":"Price the vase","expected_output":"One line"})', false),
	(162621697625096832, 39, 'Error: Porter failed: ''Porter'' declined the brief: I only carry.. Do not make up its result.', false),
	(162621697625096832, 41, ',{"role":"assistant","content":"","tool_calls":[{"id":"call_1_0","type":"function","function":{"name":"courier","arguments":"{\"order\":17}"}},{"id":"call_1_1","type":"function","function":{"name":"delegate","arguments":"14"}}]},{"role":"tool","content":"31","tool_call_id":"call_1_0"},{"role":"tool","content":"39","tool_call_id":"call_1_1"}]}', false),
	(162621697625096832, 42, '{"choices":[{"index":0,"message":{"role":"assistant","content":"A courier is on the way."},"finish_reason":"stop"}],"usage":{"prompt_tokens":78,"completion_tokens":6,"total_tokens":84}}', false),
	(162621697625096832, 43, 'A courier is on the way.', false),
	(162621697791098660, 1, '{"ticket":"Order 17 came broken, and I was charged twice."}', false),
	(162621697791098660, 2, 'process: sequential
task summary
Summarise the day.
A short text
by Analyst
task reply
Answer this: {ticket}
A short text
by Clerk
You are Analyst. You work for a shop.
Your goal: Do the Analyst''s work well
tools: 
You are Clerk. You work for a shop.
Your goal: Do the Clerk''s work well
tools: send_mail', false),
	(162621697791098660, 5, '{"inputs":[],"context":[]}', false),
	(162621697791098660, 7, 'model: scripted
settings: {}', false),
	(162621697791098660, 9, 'You are Analyst. You work for a shop.
Your goal: Do the Analyst''s work well', false),
	(162621697791098660, 10, 'Summarise the day.

Expected output: A short text', false),
	(162621697791098660, 12, '{"model":"scripted","messages":[{"role":"system","content":"9"},{"role":"user","content":"10"}]}', false),
	(162621697791098660, 13, 'http://127.0.0.1:39851/v1/chat/completions', false),
	(162621697791098660, 14, '{"choices":[{"index":0,"message":{"role":"assistant","content":"A parcel broke."},"finish_reason":"stop"}],"usage":{"prompt_tokens":32,"completion_tokens":3,"total_tokens":35}}', false),
	(162621697791098660, 15, 'A parcel broke.', false),
	(162621697791098660, 17, '{"inputs":["ticket"],"context":["summary"]}', false),
	(162621697791098660, 19, 'model: scripted
settings: {}
tools: [["send_mail","Write to the customer.",{"additionalProperties":false,"properties":{"text":{"type":"string"}},"required":["text"],"type":"object"}]]
schema: null', false),
	(162621697791098660, 21, 'You are Clerk. You work for a shop.
Your goal: Do the Clerk''s work well', false),
	(162621697791098660, 22, 'Answer this: Order 17 came broken, and I was charged twice.

Expected output: A short text

<output of="summary">
A parcel broke.
</output>', false),
	(162621697791098660, 24, '{"model":"scripted","tools":[{"type":"function","function":{"name":"send_mail","description":"Write to the customer.","parameters":{"additionalProperties":false,"properties":{"text":{"type":"string"}},"required":["text"],"type":"object"}}}],"messages":[{"role":"system","content":"21"},{"role":"user","content":"22"}]}', false),
	(162621697791098660, 25, 'http://127.0.0.1:43005/v1/chat/completions', false),
	(162621697791098660, 26, '{"choices":[{"index":0,"message":{"role":"assistant","content":null,"tool_calls":[{"id":"call_1_0","type":"function","function":{"name":"send_mail","arguments":"{\"text\":\"an apology\"}"}}]},"finish_reason":"tool_calls"}],"usage":{"prompt_tokens":53,"completion_tokens":1,"total_tokens":54}}', false),
	(162621697791098660, 27, '', false),
	(162621697791098660, 28, '{"calls":[["call_1_0","send_mail","{\"text\":\"an apology\"}"]]}', false),
	(162621697791098660, 30, '{"text":"an apology"}', false),
	(162621697791098660, 32, 'mailed an apology', false),
	(162621697791098660, 35, ',{"role":"assistant","content":"","tool_calls":[{"id":"call_1_0","type":"function","function":{"name":"send_mail","arguments":"{\"text\":\"an apology\"}"}}]},{"role":"tool","content":"mailed an apology","tool_call_id":"call_1_0"}]}', false),
	(162621697791098660, 36, '{"choices":[{"index":0,"message":{"role":"assistant","content":"Sent. [mailed an apology]"},"finish_reason":"stop"}],"usage":{"prompt_tokens":58,"completion_tokens":6,"total_tokens":64}}', false),
	(162621697791098660, 37, 'Sent. [mailed an apology]', false),
	(162621697971843557, 1, '{"ticket":"Be warm."}', false),
	(162621697971843557, 2, 'process: sequential
task summary
Summarise the day.
A short text
by Analyst
task reply
Answer this: {ticket}
A short text
by Clerk
You are Analyst. You work for a shop.
Your goal: Do the Analyst''s work well
tools: 
You are Clerk. You work for a shop.
Your goal: Do the Clerk''s work well
tools: send_mail', false),
	(162621697971843557, 5, '{"inputs":[],"context":[]}', false),
	(162621697971843557, 7, 'model: scripted
settings: {}', false),
	(162621697971843557, 9, 'You are Analyst. You work for a shop.
Your goal: Do the Analyst''s work well', false),
	(162621697971843557, 10, 'Summarise the day.

Expected output: A short text', false),
	(162621697971843557, 11, 'A parcel broke.', false),
	(162621697971843557, 13, '{"inputs":["ticket"],"context":["summary"]}', false),
	(162621697971843557, 15, 'model: scripted
settings: {}
tools: [["send_mail","Write to the customer.",{"additionalProperties":false,"properties":{"text":{"type":"string"}},"required":["text"],"type":"object"}]]
schema: null', false),
	(162621697971843557, 17, 'You are Clerk. You work for a shop.
Your goal: Do the Clerk''s work well', false),
	(162621697971843557, 18, 'Answer this: Be warm.

Expected output: A short text

<output of="summary">
A parcel broke.
</output>', false),
	(162621697971843557, 20, '{"model":"scripted","tools":[{"type":"function","function":{"name":"send_mail","description":"Write to the customer.","parameters":{"additionalProperties":false,"properties":{"text":{"type":"string"}},"required":["text"],"type":"object"}}}],"messages":[{"role":"system","content":"17"},{"role":"user","content":"18"}]}', false),
	(162621697971843557, 21, 'http://127.0.0.1:43315/v1/chat/completions', false),
	(162621697971843557, 22, '{"choices":[{"index":0,"message":{"role":"assistant","content":null,"tool_calls":[{"id":"call_1_0","type":"function","function":{"name":"send_mail","arguments":"{\"text\":\"an apology\"}"}}]},"finish_reason":"tool_calls"}],"usage":{"prompt_tokens":44,"completion_tokens":1,"total_tokens":45}}', false),
	(162621697971843557, 23, '', false),
	(162621697971843557, 24, '{"calls":[["call_1_0","send_mail","{\"text\":\"an apology\"}"]]}', false),
	(162621697971843557, 26, '{"text":"an apology"}', false),
	(162621697971843557, 27, 'mailed an apology', false),
	(162621697971843557, 30, ',{"role":"assistant","content":"","tool_calls":[{"id":"call_1_0","type":"function","function":{"name":"send_mail","arguments":"{\"text\":\"an apology\"}"}}]},{"role":"tool","content":"mailed an apology","tool_call_id":"call_1_0"}]}', false),
	(162621697971843557, 31, '{"choices":[{"index":0,"message":{"role":"assistant","content":"Sent. [mailed an apology; Be warm]"},"finish_reason":"stop"}],"usage":{"prompt_tokens":49,"completion_tokens":8,"total_tokens":57}}', false),
	(162621697971843557, 32, 'Sent. [mailed an apology; Be warm]', false),
	(162621698085248109, 1, '{"ticket":"Order 17 came broken, and I was charged twice."}', false),
	(162621698085248109, 2, 'process: sequential
task reply
Answer this: {ticket}
A short text
by Clerk
You are Clerk. You work for a shop.
Your goal: Do the Clerk''s work well
tools: send_mail', false),
	(162621698085248109, 5, '{"inputs":["ticket"],"context":[]}', false),
	(162621698085248109, 7, 'model: scripted
settings: {}
tools: [["send_mail","Write to the customer.",{"additionalProperties":false,"properties":{"text":{"type":"string"}},"required":["text"],"type":"object"}]]
schema: null', false),
	(162621698085248109, 9, 'You are Clerk. You work for a shop.
Your goal: Do the Clerk''s work well', false),
	(162621698085248109, 10, 'Answer this: Order 17 came broken, and I was charged twice.

Expected output: A short text', false),
	(162621698085248109, 12, '{"model":"scripted","tools":[{"type":"function","function":{"name":"send_mail","description":"Write to the customer.","parameters":{"additionalProperties":false,"properties":{"text":{"type":"string"}},"required":["text"],"type":"object"}}}],"messages":[{"role":"system","content":"9"},{"role":"user","content":"10"}]}', false),
	(162621698085248109, 13, 'http://127.0.0.1:37555/v1/chat/completions', false),
	(162621698085248109, 14, '{"choices":[{"index":0,"message":{"role":"assistant","content":null,"tool_calls":[{"id":"call_1_0","type":"function","function":{"name":"send_mail","arguments":"{\"text\":\"an apology\"}"}}]},"finish_reason":"tool_calls"}],"usage":{"prompt_tokens":41,"completion_tokens":1,"total_tokens":42}}', false),
	(162621698085248109, 15, '', false),
	(162621698085248109, 16, '{"calls":[["call_1_0","send_mail","{\"text\":\"an apology\"}"]]}', false),
	(162621698085248109, 18, '{"text":"an apology"}', false),
	(162621698085248109, 20, 'mailed an apology', false),
	(162621698085248109, 23, ',{"role":"assistant","content":"","tool_calls":[{"id":"call_1_0","type":"function","function":{"name":"send_mail","arguments":"{\"text\":\"an apology\"}"}}]},{"role":"tool","content":"mailed an apology","tool_call_id":"call_1_0"}]}', false),
	(162621698085248109, 24, '{"error": {"message": "the model is away"}}', false),
	(162621698085248109, 25, '{"fault":["bad-request","scripted at http://127.0.0.1:37555/v1/chat/completions failed: HTTP 400: the model is away","Check the model''s name and settings."]}', false),
	(162621698220260140, 1, '{"ticket":"Order 17 came broken, and I was charged twice."}', false),
	(162621698220260140, 2, 'process: sequential
task reply
Answer this: {ticket}
A short text
by Clerk
You are Clerk. You work for a shop.
Your goal: Do the Clerk''s work well
tools: look_up, refund, send_mail', false),
	(162621698220260140, 5, '{"inputs":["ticket"],"context":[]}', false),
	(162621698220260140, 7, 'model: scripted
settings: {}
tools: [["look_up","Find an order.",{"additionalProperties":false,"properties":{"order":{"type":"integer"}},"required":["order"],"type":"object"}],["refund","Pay money back.",{"additionalProperties":false,"properties":{"order":{"type":"integer"},"amount":{"type":"number"}},"required":["order","amount"],"type":"object"}],["send_mail","Write to the customer.",{"additionalProperties":false,"properties":{"text":{"type":"string"}},"required":["text"],"type":"object"}]]
schema: null', false),
	(162621698220260140, 9, 'You are Clerk. You work for a shop.
Your goal: Do the Clerk''s work well', false),
	(162621698220260140, 10, 'Answer this: Order 17 came broken, and I was charged twice.

Expected output: A short text', false),
	(162621698220260140, 12, '{"model":"scripted","tools":[{"type":"function","function":{"name":"look_up","description":"Find an order.","parameters":{"additionalProperties":false,"properties":{"order":{"type":"integer"}},"required":["order"],"type":"object"}}},{"type":"function","function":{"name":"refund","description":"Pay money back.","parameters":{"additionalProperties":false,"properties":{"order":{"type":"integer"},"amount":{"type":"number"}},"required":["order","amount"],"type":"object"}}},{"type":"function","function":{"name":"send_mail","description":"Write to the customer.","parameters":{"additionalProperties":false,"properties":{"text":{"type":"string"}},"required":["text"],"type":"object"}}}],"messages":[{"role":"system","content":"9"},{"role":"user","content":"10"}]}', false),
	(162621698220260140, 13, 'http://127.0.0.1:34135/v1/chat/completions', false),
	(162621698220260140, 14, '{"choices":[{"index":0,"message":{"role":"assistant","content":null,"tool_calls":[{"id":"call_1_0","type":"function","function":{"name":"look_up","arguments":"{\"order\":17}"}}]},"finish_reason":"tool_calls"}],"usage":{"prompt_tokens":41,"completion_tokens":1,"total_tokens":42}}', false),
	(162621698220260140, 15, '', false),
	(162621698220260140, 16, '{"calls":[["call_1_0","look_up","{\"order\":17}"]]}', false),
	(162621698220260140, 18, '{"order":17}', false),
	(162621698220260140, 20, 'parcel 17 left the depot', false),
	(162621698220260140, 23, ',{"role":"assistant","content":"","tool_calls":[{"id":"call_1_0","type":"function","function":{"name":"look_up","arguments":"{\"order\":17}"}}]},{"role":"tool","content":"parcel 17 left the depot","tool_call_id":"call_1_0"}]}', false),
	(162621698220260140, 24, '{"choices":[{"index":0,"message":{"role":"assistant","content":null,"tool_calls":[{"id":"call_2_0","type":"function","function":{"name":"refund","arguments":"{\"order\":17,\"amount\":40}"}},{"id":"call_2_1","type":"function","function":{"name":"send_mail","arguments":"{\"text\":\"an apology\"}"}}]},"finish_reason":"tool_calls"}],"usage":{"prompt_tokens":48,"completion_tokens":1,"total_tokens":49}}', false),
	(162621698220260140, 25, '{"calls":[["call_2_0","refund","{\"order\":17,\"amount\":40}"],["call_2_1","send_mail","{\"text\":\"an apology\"}"]]}', false),
	(162621698220260140, 27, '{"order":17,"amount":40}', false),
	(162621698220260140, 29, '{"text":"an apology"}', false),
	(162621698220260140, 31, 'mailed an apology', false),
	(162621698220260140, 32, '{"decision":"deny","value":"Half at most."}', false),
	(162621698220260140, 34, '{"ticket":"Order 17 came broken, and I was charged twice."}', false),
	(162621698220260140, 36, '{"inputs":["ticket"],"context":[]}', false),
	(162621698220260140, 43, 'model: scripted
settings: {}
tools: [["look_up","Find an order.",{"additionalProperties":false,"properties":{"order":{"type":"integer"}},"required":["order"],"type":"object"}],["refund","Pay money back.",{"additionalProperties":false,"properties":{"order":{"type":"integer"},"amount":{"type":"number"}},"required":["order","amount"],"type":"object"}],["send_mail","Write to the customer.",{"additionalProperties":false,"properties":{"text":{"type":"string"}},"required":["text"],"type":"object"}]]
schema: null', false),
	(162621698220260140, 45, 'You are Clerk. You work for a shop.
Your goal: Do the Clerk''s work well', false),
	(162621698220260140, 46, 'Answer this: Order 17 came broken, and I was charged twice.

Expected output: A short text', false),
	(162621698220260140, 47, '', false),
	(162621698220260140, 48, '{"order":17}', false),
	(162621698220260140, 49, 'parcel 17 left the depot', false),
	(162621698220260140, 50, 'refund({"order":17,"amount":40})
send_mail({"text":"an apology"})', false),
	(162621698220260140, 51, 'A person denied this call, so it did not run. Half at most.', false),
	(162621698220260140, 52, 'mailed an apology', false),
	(162621698220260140, 54, '{"model":"scripted","tools":[{"type":"function","function":{"name":"look_up","description":"Find an order.","parameters":{"additionalProperties":false,"properties":{"order":{"type":"integer"}},"required":["order"],"type":"object"}}},{"type":"function","function":{"name":"refund","description":"Pay money back.","parameters":{"additionalProperties":false,"properties":{"order":{"type":"integer"},"amount":{"type":"number"}},"required":["order","amount"],"type":"object"}}},{"type":"function","function":{"name":"send_mail","description":"Write to the customer.","parameters":{"additionalProperties":false,"properties":{"text":{"type":"string"}},"required":["text"],"type":"object"}}}],"messages":[{"role":"system","content":"45"},{"role":"user","content":"46"},{"role":"assistant","content":"","tool_calls":[{"id":"call_1_0","type":"function","function":{"name":"look_up","arguments":"{\"order\":17}"}}]},{"role":"tool","content":"parcel 17 left the depot","tool_call_id":"call_1_0"},{"role":"assistant","content":"","tool_calls":[{"id":"call_2_0","type":"function","function":{"name":"refund","arguments":"{\"order\":17,\"amount\":40}"}},{"id":"call_2_1","type":"function","function":{"name":"send_mail","arguments":"{\"text\":\"an apology\"}"}}]},{"role":"tool","content":"51","tool_call_id":"call_2_0"},{"role":"tool","content":"mailed an apology","tool_call_id":"call_2_1"}]}', false),
	(162621698220260140, 55, 'http://127.0.0.1:38039/v1/chat/completions', false),
	(162621698220260140, 56, '{"choices":[{"index":0,"message":{"role":"assistant","content":null,"tool_calls":[{"id":"call_3_0","type":"function","function":{"name":"refund","arguments":"{\"order\":17,\"amount\":20}"}}]},"finish_reason":"tool_calls"}],"usage":{"prompt_tokens":67,"completion_tokens":1,"total_tokens":68}}', false),
	(162621698220260140, 57, '{"calls":[["call_3_0","refund","{\"order\":17,\"amount\":20}"]]}', false),
	(162621698220260140, 59, '{"order":17,"amount":20}', false),
	(162621698433991784, 1, '{"ticket":"Order 17 came broken, and I was charged twice."}', false),
	(162621698433991784, 2, 'process: sequential
task reply
Answer this: {ticket}
A short text
by Clerk
You are Clerk. You work for a shop.
Your goal: Do the Clerk''s work well
tools: look_up, refund, send_mail', false),
	(162621698433991784, 5, '{"inputs":["ticket"],"context":[]}', false),
	(162621698433991784, 7, 'model: scripted
settings: {}
tools: [["look_up","Find an order.",{"additionalProperties":false,"properties":{"order":{"type":"integer"}},"required":["order"],"type":"object"}],["refund","Pay money back.",{"additionalProperties":false,"properties":{"order":{"type":"integer"},"amount":{"type":"number"}},"required":["order","amount"],"type":"object"}],["send_mail","Write to the customer.",{"additionalProperties":false,"properties":{"text":{"type":"string"}},"required":["text"],"type":"object"}]]
schema: null', false),
	(162621698433991784, 9, 'You are Clerk. You work for a shop.
Your goal: Do the Clerk''s work well', false),
	(162621698433991784, 10, 'Answer this: Order 17 came broken, and I was charged twice.

Expected output: A short text', false),
	(162621698433991784, 12, '{"model":"scripted","tools":[{"type":"function","function":{"name":"look_up","description":"Find an order.","parameters":{"additionalProperties":false,"properties":{"order":{"type":"integer"}},"required":["order"],"type":"object"}}},{"type":"function","function":{"name":"refund","description":"Pay money back.","parameters":{"additionalProperties":false,"properties":{"order":{"type":"integer"},"amount":{"type":"number"}},"required":["order","amount"],"type":"object"}}},{"type":"function","function":{"name":"send_mail","description":"Write to the customer.","parameters":{"additionalProperties":false,"properties":{"text":{"type":"string"}},"required":["text"],"type":"object"}}}],"messages":[{"role":"system","content":"9"},{"role":"user","content":"10"}]}', false),
	(162621698433991784, 13, 'http://127.0.0.1:37957/v1/chat/completions', false),
	(162621698433991784, 14, '{"choices":[{"index":0,"message":{"role":"assistant","content":null,"tool_calls":[{"id":"call_1_0","type":"function","function":{"name":"look_up","arguments":"{\"order\":17}"}}]},"finish_reason":"tool_calls"}],"usage":{"prompt_tokens":41,"completion_tokens":1,"total_tokens":42}}', false),
	(162621698433991784, 15, '', false),
	(162621698433991784, 16, '{"calls":[["call_1_0","look_up","{\"order\":17}"]]}', false),
	(162621698433991784, 18, '{"order":17}', false),
	(162621698433991784, 20, 'parcel 17 left the depot', false),
	(162621698433991784, 23, ',{"role":"assistant","content":"","tool_calls":[{"id":"call_1_0","type":"function","function":{"name":"look_up","arguments":"{\"order\":17}"}}]},{"role":"tool","content":"parcel 17 left the depot","tool_call_id":"call_1_0"}]}', false),
	(162621698433991784, 24, '{"choices":[{"index":0,"message":{"role":"assistant","content":null,"tool_calls":[{"id":"call_2_0","type":"function","function":{"name":"refund","arguments":"{\"order\":17,\"amount\":40}"}},{"id":"call_2_1","type":"function","function":{"name":"send_mail","arguments":"{\"text\":\"an apology\"}"}}]},"finish_reason":"tool_calls"}],"usage":{"prompt_tokens":48,"completion_tokens":1,"total_tokens":49}}', false),
	(162621698433991784, 25, '{"calls":[["call_2_0","refund","{\"order\":17,\"amount\":40}"],["call_2_1","send_mail","{\"text\":\"an apology\"}"]]}', false),
	(162621698433991784, 27, '{"order":17,"amount":40}', false),
	(162621698433991784, 29, '{"text":"an apology"}', false),
	(162621698433991784, 31, 'mailed an apology', false),
	(162621698433991784, 32, '{"decision":"edit","value":{"order":17,"amount":20}}', false),
	(162621698730486480, 1, '{"ticket":"Order 17 came broken, and I was charged twice."}', false),
	(162621698730486480, 2, 'process: hierarchical
task triage
Sort this: {ticket}
A short text
by Sorter
task technical
Mend this: {ticket}
A short text
by Technician
task billing
Settle this: {ticket}
A short text
by Accountant
task sales
Sell to: {ticket}
A short text
by Seller
You are Sorter. You work for a shop.
Your goal: Do the Sorter''s work well
tools: 
You are Technician. You work for a shop.
Your goal: Do the Technician''s work well
tools: 
You are Accountant. You work for a shop.
Your goal: Do the Accountant''s work well
tools: 
You are Seller. You work for a shop.
Your goal: Do the Seller''s work well
tools: ', false),
	(162621698730486480, 6, 'model: scripted
settings: {}
tools: []
schema: {"type":"object","properties":{"reason":{"type":"string"},"run":{"type":"array","items":{"type":"string","enum":["triage","technical","billing","sales"]}},"then":{"type":"string","enum":["finish","review"]},"answer":{"type":"array","items":{"type":"string","enum":["triage","technical","billing","sales"]}}},"required":["reason","run","then","answer"]}', false),
	(162621698730486480, 8, 'You manage a team.
Reply in JSON. Say what the request is about in a short "reason". List in "run" only the tasks it needs, if any; they cannot see each other. Set "then" to "finish", or to "review" to read their outputs and choose again. List in "answer" the tasks, from any round, whose outputs form the reply.
Tasks:
- triage (Sorter): Sort this: <ticket>
- technical (Technician): Mend this: <ticket>
- billing (Accountant): Settle this: <ticket>
- sales (Seller): Sell to: <ticket>', false),
	(162621698730486480, 9, '<ticket>
Order 17 came broken, and I was charged twice.
</ticket>', false),
	(162621698730486480, 11, '{"model":"scripted","messages":[{"role":"system","content":"8"},{"role":"user","content":"9"}],"response_format":{"type":"json_schema","json_schema":{"name":"answer","strict":true,"schema":{"type":"object","properties":{"reason":{"type":"string"},"run":{"type":"array","items":{"type":"string","enum":["triage","technical","billing","sales"]}},"then":{"type":"string","enum":["finish","review"]},"answer":{"type":"array","items":{"type":"string","enum":["triage","technical","billing","sales"]}}},"required":["reason","run","then","answer"],"additionalProperties":false}}}}', false),
	(162621698730486480, 12, 'http://127.0.0.1:43077/v1/chat/completions', false),
	(162621698730486480, 13, '{"reason":"as scripted","run":["triage"],"then":"review"}', false),
	(162621698730486480, 14, '{"choices":[{"index":0,"message":{"role":"assistant","content":"13"},"finish_reason":"stop"}],"usage":{"prompt_tokens":139,"completion_tokens":14,"total_tokens":153}}', false),
	(162621698730486480, 15, '{"reason":"as scripted","run":["triage"],"then":"review","answer":null,"note":""}', false),
	(162621698730486480, 17, '{"inputs":["ticket"],"context":[]}', false),
	(162621698730486480, 19, 'model: scripted
settings: {}', false),
	(162621698730486480, 21, 'You are Sorter. You work for a shop.
Your goal: Do the Sorter''s work well', false),
	(162621698730486480, 22, 'Sort this: Order 17 came broken, and I was charged twice.

Expected output: A short text', false),
	(162621698730486480, 24, '{"model":"scripted","messages":[{"role":"system","content":"21"},{"role":"user","content":"22"}]}', false),
	(162621698730486480, 25, 'http://127.0.0.1:41765/v1/chat/completions', false),
	(162621698730486480, 26, '{"choices":[{"index":0,"message":{"role":"assistant","content":"Damage and billing."},"finish_reason":"stop"}],"usage":{"prompt_tokens":41,"completion_tokens":4,"total_tokens":45}}', false),
	(162621698730486480, 27, 'Damage and billing.', false),
	(162621698730486480, 30, 'model: scripted
settings: {}
tools: []
schema: {"type":"object","properties":{"reason":{"type":"string"},"run":{"type":"array","items":{"type":"string","enum":["triage","technical","billing","sales"]}},"then":{"type":"string","enum":["finish","review"]},"answer":{"type":"array","items":{"type":"string","enum":["triage","technical","billing","sales"]}},"note":{"type":"string"}},"required":["reason","run","then","answer"]}', false),
	(162621698730486480, 31, '<output of="triage">
Damage and billing.
</output>

Decide again. To send a task back, run it again with a note.', false),
	(162621698730486480, 33, ',{"role":"assistant","content":"13"},{"role":"user","content":"31"}],"response_format":{"type":"json_schema","json_schema":{"name":"answer","strict":true,"schema":{"type":"object","properties":{"reason":{"type":"string"},"run":{"type":"array","items":{"type":"string","enum":["triage","technical","billing","sales"]}},"then":{"type":"string","enum":["finish","review"]},"answer":{"type":"array","items":{"type":"string","enum":["triage","technical","billing","sales"]}},"note":{"type":"string"}},"required":["reason","run","then","answer","note"],"additionalProperties":false}}}}', false),
	(162621698730486480, 34, '{"reason":"as scripted","run":["technical"],"then":"review"}', false),
	(162621698730486480, 35, '{"choices":[{"index":0,"message":{"role":"assistant","content":"34"},"finish_reason":"stop"}],"usage":{"prompt_tokens":181,"completion_tokens":15,"total_tokens":196}}', false),
	(162621698730486480, 36, '{"reason":"as scripted","run":["technical"],"then":"review","answer":null,"note":""}', false),
	(162621698730486480, 38, '{"inputs":["ticket"],"context":["triage"]}', false),
	(162621698730486480, 41, 'You are Technician. You work for a shop.
Your goal: Do the Technician''s work well', false),
	(162621698730486480, 42, 'Mend this: Order 17 came broken, and I was charged twice.

Expected output: A short text

<output of="triage">
Damage and billing.
</output>', false),
	(162621698730486480, 44, '{"model":"scripted","messages":[{"role":"system","content":"41"},{"role":"user","content":"42"}]}', false),
	(162621698730486480, 45, 'http://127.0.0.1:34239/v1/chat/completions', false),
	(162621698730486480, 46, '{"choices":[{"index":0,"message":{"role":"assistant","content":"Glue it."},"finish_reason":"stop"}],"usage":{"prompt_tokens":56,"completion_tokens":2,"total_tokens":58}}', false),
	(162621698730486480, 47, 'Glue it.', false),
	(162621698730486480, 50, '<output of="technical">
Glue it.
</output>

Decide again. To send a task back, run it again with a note.', false),
	(162621698730486480, 52, ',{"role":"assistant","content":"34"},{"role":"user","content":"50"}],"response_format":{"type":"json_schema","json_schema":{"name":"answer","strict":true,"schema":{"type":"object","properties":{"reason":{"type":"string"},"run":{"type":"array","items":{"type":"string","enum":["triage","technical","billing","sales"]}},"then":{"type":"string","enum":["finish","review"]},"answer":{"type":"array","items":{"type":"string","enum":["triage","technical","billing","sales"]}},"note":{"type":"string"}},"required":["reason","run","then","answer","note"],"additionalProperties":false}}}}', false),
	(162621698730486480, 53, '{"reason":"as scripted","run":["billing"],"then":"review"}', false),
	(162621698730486480, 54, '{"choices":[{"index":0,"message":{"role":"assistant","content":"53"},"finish_reason":"stop"}],"usage":{"prompt_tokens":223,"completion_tokens":14,"total_tokens":237}}', false),
	(162621698730486480, 55, '{"reason":"as scripted","run":["billing"],"then":"review","answer":null,"note":""}', false),
	(162621698730486480, 57, '{"inputs":["ticket"],"context":["triage","technical"]}', false),
	(162621698730486480, 59, 'model: scripted
settings: {}
tools: [["delegate","Hand a part of the job to a coworker, who gets your inputs too. Calls run at once. Coworkers:\n- Clerk: Do the Clerk''s work well (tools: look_up, refund, send_mail)",{"type":"object","properties":{"coworker":{"type":"string","enum":["Clerk"]},"task":{"type":"string","description":"what to produce"},"expected_output":{"type":"string","description":"in what form"},"leave_alone":{"type":"string","description":"what not to do"},"use_results":{"type":"array","items":{"type":"string"},"description":"ids of earlier results that it needs"}},"required":["coworker","task","expected_output"]}]]
schema: null', false),
	(162621698730486480, 61, 'You are Accountant. You work for a shop.
Your goal: Do the Accountant''s work well', false),
	(162621698730486480, 62, 'Settle this: Order 17 came broken, and I was charged twice.

Expected output: A short text

<output of="triage">
Damage and billing.
</output>

<output of="technical">
Glue it.
</output>', false),
	(162621699581476121, 9, '{"model":"scripted","messages":[{"role":"user","content":"Name a vase."}]}', false),
	(162621699581476121, 10, 'http://127.0.0.1:33057/v1/chat/completions', false),
	(162621699581476121, 11, '{"choices":[{"index":0,"message":{"role":"assistant","content":"No idea."},"finish_reason":"stop"}],"usage":{"prompt_tokens":4,"completion_tokens":2,"total_tokens":6}}', false),
	(162621699581476121, 12, 'No idea.', false),
	(162621699581476121, 14, 'model: scripted
settings: {}
tools: []
schema: {"properties":{"topic":{"enum":["billing","damage","other"],"type":"string"}},"required":["topic"],"type":"object"}', false),
	(162621698730486480, 64, '{"model":"scripted","tools":[{"type":"function","function":{"name":"delegate","description":"Hand a part of the job to a coworker, who gets your inputs too. Calls run at once. Coworkers:\n- Clerk: Do the Clerk''s work well (tools: look_up, refund, send_mail)","parameters":{"type":"object","properties":{"coworker":{"type":"string","enum":["Clerk"]},"task":{"type":"string","description":"what to produce"},"expected_output":{"type":"string","description":"in what form"},"leave_alone":{"type":"string","description":"what not to do"},"use_results":{"type":"array","items":{"type":"string"},"description":"ids of earlier results that it needs"}},"required":["coworker","task","expected_output"]}}}],"messages":[{"role":"system","content":"61"},{"role":"user","content":"62"}]}', false),
	(162621698730486480, 65, 'http://127.0.0.1:43509/v1/chat/completions', false),
	(162621698730486480, 66, '{"coworker":"Clerk","task":"Pay the money back","expected_output":"One line","leave_alone":"The vase"}', false),
	(162621698730486480, 67, '{"choices":[{"index":0,"message":{"role":"assistant","content":null,"tool_calls":[{"id":"call_1_0","type":"function","function":{"name":"delegate","arguments":"66"}}]},"finish_reason":"tool_calls"}],"usage":{"prompt_tokens":68,"completion_tokens":1,"total_tokens":69}}', false),
	(162621698730486480, 68, '', false),
	(162621698730486480, 69, '{"calls":[["call_1_0","delegate","66"]]}', false),
	(162621698730486480, 71, '{"brief":"Pay the money back\n\nExpected output: One line\nLeave alone: The vase","inputs":["ticket"],"context":[]}', false),
	(162621698730486480, 73, 'model: scripted
settings: {}
tools: [["look_up","Find an order.",{"additionalProperties":false,"properties":{"order":{"type":"integer"}},"required":["order"],"type":"object"}],["refund","Pay money back.",{"additionalProperties":false,"properties":{"order":{"type":"integer"},"amount":{"type":"number"}},"required":["order","amount"],"type":"object"}],["send_mail","Write to the customer.",{"additionalProperties":false,"properties":{"text":{"type":"string"}},"required":["text"],"type":"object"}]]
schema: null', false),
	(162621698730486480, 75, 'You are Clerk. You work for a shop.
Your goal: Do the Clerk''s work well', false),
	(162621698730486480, 76, 'Pay the money back

Expected output: One line
Leave alone: The vase
Only if this is outside your role, reply NOT_MY_ROLE and why.

<ticket>
Order 17 came broken, and I was charged twice.
</ticket>', false),
	(162621698730486480, 78, '{"model":"scripted","tools":[{"type":"function","function":{"name":"look_up","description":"Find an order.","parameters":{"additionalProperties":false,"properties":{"order":{"type":"integer"}},"required":["order"],"type":"object"}}},{"type":"function","function":{"name":"refund","description":"Pay money back.","parameters":{"additionalProperties":false,"properties":{"order":{"type":"integer"},"amount":{"type":"number"}},"required":["order","amount"],"type":"object"}}},{"type":"function","function":{"name":"send_mail","description":"Write to the customer.","parameters":{"additionalProperties":false,"properties":{"text":{"type":"string"}},"required":["text"],"type":"object"}}}],"messages":[{"role":"system","content":"75"},{"role":"user","content":"76"}]}', false),
	(162621698730486480, 79, 'http://127.0.0.1:44369/v1/chat/completions', false),
	(162621698730486480, 80, '{"choices":[{"index":0,"message":{"role":"assistant","content":null,"tool_calls":[{"id":"call_1_0","type":"function","function":{"name":"look_up","arguments":"{\"order\":17}"}}]},"finish_reason":"tool_calls"}],"usage":{"prompt_tokens":68,"completion_tokens":1,"total_tokens":69}}', false),
	(162621698730486480, 81, '{"calls":[["call_1_0","look_up","{\"order\":17}"]]}', false),
	(162621698730486480, 83, '{"order":17}', false),
	(162621698730486480, 85, 'parcel 17 left the depot', false),
	(162621698730486480, 88, ',{"role":"assistant","content":"","tool_calls":[{"id":"call_1_0","type":"function","function":{"name":"look_up","arguments":"{\"order\":17}"}}]},{"role":"tool","content":"parcel 17 left the depot","tool_call_id":"call_1_0"}]}', false),
	(162621698730486480, 89, '{"choices":[{"index":0,"message":{"role":"assistant","content":null,"tool_calls":[{"id":"call_2_0","type":"function","function":{"name":"refund","arguments":"{\"order\":17,\"amount\":40}"}},{"id":"call_2_1","type":"function","function":{"name":"send_mail","arguments":"{\"text\":\"an apology\"}"}}]},"finish_reason":"tool_calls"}],"usage":{"prompt_tokens":74,"completion_tokens":1,"total_tokens":75}}', false),
	(162621698730486480, 90, '{"calls":[["call_2_0","refund","{\"order\":17,\"amount\":40}"],["call_2_1","send_mail","{\"text\":\"an apology\"}"]]}', false),
	(162621698730486480, 92, '{"order":17,"amount":40}', false),
	(162621698730486480, 94, '{"text":"an apology"}', false),
	(162621698730486480, 96, 'mailed an apology', false),
	(162621699334670266, 1, '{"ticket":"Order 17 came broken, and I was charged twice."}', false),
	(162621699334670266, 2, 'process: sequential
task reply
Answer this: {ticket}
A short text
by Clerk
You are Clerk. You work for a shop.
Your goal: Do the Clerk''s work well
tools: ', false),
	(162621699334670266, 5, '{"inputs":["ticket"],"context":[]}', false),
	(162621699334670266, 7, 'model: scripted
settings: {}', false),
	(162621699334670266, 9, 'You are Clerk. You work for a shop.
Your goal: Do the Clerk''s work well', false),
	(162621699334670266, 10, 'Answer this: Order 17 came broken, and I was charged twice.

Expected output: A short text', false),
	(162621699334670266, 12, '{"model":"scripted","messages":[{"role":"system","content":"9"},{"role":"user","content":"10"}]}', false),
	(162621699334670266, 13, 'http://127.0.0.1:43973/v1/chat/completions', false),
	(162621699334670266, 14, '{"choices":[{"index":0,"message":{"role":"assistant","content":"No."},"finish_reason":"stop"}],"usage":{"prompt_tokens":41,"completion_tokens":1,"total_tokens":42}}', false),
	(162621699334670266, 15, 'No.', false),
	(162621699334670266, 17, '{"decision":"deny","value":"Too cold."}', false),
	(162621699334670266, 19, '{"ticket":"Order 17 came broken, and I was charged twice."}', false),
	(162621699334670266, 21, '{"inputs":["ticket"],"context":[]}', false),
	(162621699334670266, 25, 'model: scripted
settings: {}', false),
	(162621699334670266, 27, 'You are Clerk. You work for a shop.
Your goal: Do the Clerk''s work well', false),
	(162621699334670266, 28, 'Answer this: Order 17 came broken, and I was charged twice.

Expected output: A short text', false),
	(162621699334670266, 29, 'No.', false),
	(162621699334670266, 30, 'That answer was rejected: Too cold.
Give a corrected answer in full.', false),
	(162621699334670266, 32, '{"model":"scripted","messages":[{"role":"system","content":"27"},{"role":"user","content":"28"},{"role":"assistant","content":"No."},{"role":"user","content":"30"}]}', false),
	(162621699334670266, 33, 'http://127.0.0.1:38569/v1/chat/completions', false),
	(162621699334670266, 34, '{"choices":[{"index":0,"message":{"role":"assistant","content":"Sorry. [Too cold]"},"finish_reason":"stop"}],"usage":{"prompt_tokens":59,"completion_tokens":4,"total_tokens":63}}', false),
	(162621699334670266, 35, 'Sorry. [Too cold]', false),
	(162621699581476121, 1, '{}', false),
	(162621699581476121, 2, '', false),
	(162621699581476121, 5, 'model: scripted
settings: {}', false),
	(162621699581476121, 7, 'Name a vase.', false),
	(162621699581476121, 16, 'A cracked vase.
Reply with JSON only: {"topic": "billing"|"damage"|"other"}', false),
	(162621699581476121, 18, '{"model":"scripted","messages":[{"role":"user","content":"16"}],"response_format":{"type":"json_schema","json_schema":{"name":"answer","strict":true,"schema":{"properties":{"topic":{"enum":["billing","damage","other"],"type":"string"}},"required":["topic"],"type":"object","additionalProperties":false}}}}', false),
	(162621699581476121, 19, '{"choices":[{"index":0,"message":{"role":"assistant","content":"{\"topic\":\"damage\"}"},"finish_reason":"stop"}],"usage":{"prompt_tokens":19,"completion_tokens":4,"total_tokens":23}}', false),
	(162621699581476121, 20, '{"topic":"damage"}', false),
	(162621699581476121, 22, 'model: scripted
settings: {}
tools: []
schema: {"properties":{"level":{"type":"integer"},"due":{"format":"date","type":"string"}},"required":["level","due"],"type":"object"}', false),
	(162621699581476121, 24, 'A cracked vase.
Reply with JSON only: {"level": integer, "due": date}', false),
	(162621699581476121, 26, '{"model":"scripted","messages":[{"role":"user","content":"24"}],"response_format":{"type":"json_schema","json_schema":{"name":"answer","strict":true,"schema":{"properties":{"level":{"type":"integer"},"due":{"format":"date","type":"string"}},"required":["level","due"],"type":"object","additionalProperties":false}}}}', false),
	(162621699581476121, 27, '{"choices":[{"index":0,"message":{"role":"assistant","content":"{\"level\":2,\"due\":\"2026-05-04\"}"},"finish_reason":"stop"}],"usage":{"prompt_tokens":18,"completion_tokens":7,"total_tokens":25}}', false),
	(162621699581476121, 28, '{"level":2,"due":"2026-05-04"}', false),
	(162621699581476121, 33, 'Be strict.', false),
	(162621699581476121, 34, 'A double charge.
Reply with JSON only: {"topic": "billing"|"damage"|"other"}', false),
	(162621699581476121, 36, '{"model":"scripted","messages":[{"role":"system","content":"Be strict."},{"role":"user","content":"34"}],"response_format":{"type":"json_schema","json_schema":{"name":"answer","strict":true,"schema":{"properties":{"topic":{"enum":["billing","damage","other"],"type":"string"}},"required":["topic"],"type":"object","additionalProperties":false}}}}', false),
	(162621699581476121, 37, '{"choices":[{"index":0,"message":{"role":"assistant","content":"No idea."},"finish_reason":"stop"}],"usage":{"prompt_tokens":22,"completion_tokens":2,"total_tokens":24}}', false),
	(162621699581476121, 39, 'That reply cannot be used: there is no JSON in it. Reply again, with JSON only.', false),
	(162621699581476121, 41, ',{"role":"assistant","content":"No idea."},{"role":"user","content":"39"}],"response_format":{"type":"json_schema","json_schema":{"name":"answer","strict":true,"schema":{"properties":{"topic":{"enum":["billing","damage","other"],"type":"string"}},"required":["topic"],"type":"object","additionalProperties":false}}}}', false),
	(162621699581476121, 42, '{"choices":[{"index":0,"message":{"role":"assistant","content":"{\"topic\":\"billing\"}"},"finish_reason":"stop"}],"usage":{"prompt_tokens":45,"completion_tokens":4,"total_tokens":49}}', false),
	(162621699581476121, 43, '{"topic":"billing"}', false),
	(162621699581476121, 46, 'A torn box.
Reply with JSON only: {"topic": "billing"|"damage"|"other"}', false),
	(162621699581476121, 48, '{"model":"scripted","messages":[{"role":"user","content":"46"}],"response_format":{"type":"json_schema","json_schema":{"name":"answer","strict":true,"schema":{"properties":{"topic":{"enum":["billing","damage","other"],"type":"string"}},"required":["topic"],"type":"object","additionalProperties":false}}}}', false),
	(162621699581476121, 49, 'http://127.0.0.1:40531/v1/chat/completions', false),
	(162621699581476121, 50, '{"choices":[{"index":0,"message":{"role":"assistant","content":"{\"topic\":\"damage\"}"},"finish_reason":"stop"}],"usage":{"prompt_tokens":18,"completion_tokens":4,"total_tokens":22}}', false),
	(162621699581476121, 52, '{"ticket":"Order 17 came broken, and I was charged twice."}', false);
INSERT INTO _texts VALUES
	(162621699581476121, 54, '{"inputs":["ticket"],"context":[]}', false),
	(162621699581476121, 56, 'model: scripted
settings: {}
tools: [["look_up","Find an order.",{"additionalProperties":false,"properties":{"order":{"type":"integer"}},"required":["order"],"type":"object"}],["refund","Pay money back.",{"additionalProperties":false,"properties":{"order":{"type":"integer"},"amount":{"type":"number"}},"required":["order","amount"],"type":"object"}],["send_mail","Write to the customer.",{"additionalProperties":false,"properties":{"text":{"type":"string"}},"required":["text"],"type":"object"}]]
schema: null', false),
	(162621699581476121, 58, 'You are Clerk. You work for a shop.
Your goal: Do the Clerk''s work well', false),
	(162621699581476121, 59, 'Answer this: Order 17 came broken, and I was charged twice.

Expected output: A short text', false),
	(162621699581476121, 61, '{"model":"scripted","tools":[{"type":"function","function":{"name":"look_up","description":"Find an order.","parameters":{"additionalProperties":false,"properties":{"order":{"type":"integer"}},"required":["order"],"type":"object"}}},{"type":"function","function":{"name":"refund","description":"Pay money back.","parameters":{"additionalProperties":false,"properties":{"order":{"type":"integer"},"amount":{"type":"number"}},"required":["order","amount"],"type":"object"}}},{"type":"function","function":{"name":"send_mail","description":"Write to the customer.","parameters":{"additionalProperties":false,"properties":{"text":{"type":"string"}},"required":["text"],"type":"object"}}}],"messages":[{"role":"system","content":"58"},{"role":"user","content":"59"}]}', false),
	(162621699581476121, 62, 'http://127.0.0.1:41929/v1/chat/completions', false),
	(162621699581476121, 63, '{"choices":[{"index":0,"message":{"role":"assistant","content":null,"tool_calls":[{"id":"call_1_0","type":"function","function":{"name":"look_up","arguments":"{\"order\":17}"}}]},"finish_reason":"tool_calls"}],"usage":{"prompt_tokens":41,"completion_tokens":1,"total_tokens":42}}', false),
	(162621699581476121, 64, '{"calls":[["call_1_0","look_up","{\"order\":17}"]]}', false),
	(162621699581476121, 66, '{"order":17}', false),
	(162621699581476121, 68, 'parcel 17 left the depot', false),
	(162621699581476121, 71, ',{"role":"assistant","content":"","tool_calls":[{"id":"call_1_0","type":"function","function":{"name":"look_up","arguments":"{\"order\":17}"}}]},{"role":"tool","content":"parcel 17 left the depot","tool_call_id":"call_1_0"}]}', false),
	(162621699581476121, 72, '{"choices":[{"index":0,"message":{"role":"assistant","content":null,"tool_calls":[{"id":"call_2_0","type":"function","function":{"name":"refund","arguments":"{\"order\":17,\"amount\":40}"}},{"id":"call_2_1","type":"function","function":{"name":"send_mail","arguments":"{\"text\":\"an apology\"}"}}]},"finish_reason":"tool_calls"}],"usage":{"prompt_tokens":48,"completion_tokens":1,"total_tokens":49}}', false),
	(162621699581476121, 73, '{"calls":[["call_2_0","refund","{\"order\":17,\"amount\":40}"],["call_2_1","send_mail","{\"text\":\"an apology\"}"]]}', false),
	(162621699581476121, 75, '{"order":17,"amount":40}', false),
	(162621699581476121, 77, '{"text":"an apology"}', false),
	(162621699581476121, 79, 'mailed an apology', false),
	(162621700023077081, 1, '{"ticket":"Order 17 came broken, and I was charged twice."}', false),
	(162621718077430856, 5, '{"inputs":["ticket"],"context":[]}', false),
	(162621718077430856, 7, 'model: scripted
settings: {}', false),
	(162621700023077081, 2, 'process: sequential
task summary
Summarise the day.
A short text
by Analyst
task reply
Answer this: {ticket}
A short text
by Clerk
You are Analyst. You work for a shop.
Your goal: Do the Analyst''s work well
tools: 
You are Clerk. You work for a shop.
Your goal: Do the Clerk''s work well
tools: send_mail', false),
	(162621700023077081, 5, '{"inputs":[],"context":[]}', false),
	(162621700023077081, 7, 'model: scripted
settings: {}', false),
	(162621700023077081, 9, 'You are Analyst. You work for a shop.
Your goal: Do the Analyst''s work well', false),
	(162621700023077081, 10, 'Summarise the day.

Expected output: A short text', false),
	(162621700023077081, 12, '{"model":"scripted","messages":[{"role":"system","content":"9"},{"role":"user","content":"10"}]}', false),
	(162621700023077081, 13, 'http://127.0.0.1:33011/v1/chat/completions', false),
	(162621700023077081, 14, '{"choices":[{"index":0,"message":{"role":"assistant","content":"A parcel broke."},"finish_reason":"stop"}],"usage":{"prompt_tokens":32,"completion_tokens":3,"total_tokens":35}}', false),
	(162621700023077081, 15, 'A parcel broke.', false),
	(162621700023077081, 17, '{"inputs":["ticket"],"context":["summary"]}', false),
	(162621700023077081, 19, 'model: scripted
settings: {}
tools: [["send_mail","Write to the customer.",{"additionalProperties":false,"properties":{"text":{"type":"string"}},"required":["text"],"type":"object"}]]
schema: null', false),
	(162621700023077081, 21, 'You are Clerk. You work for a shop.
Your goal: Do the Clerk''s work well', false),
	(162621700023077081, 22, 'Answer this: Order 17 came broken, and I was charged twice.

Expected output: A short text

<output of="summary">
A parcel broke.
</output>', false),
	(162621700023077081, 24, '{"model":"scripted","tools":[{"type":"function","function":{"name":"send_mail","description":"Write to the customer.","parameters":{"additionalProperties":false,"properties":{"text":{"type":"string"}},"required":["text"],"type":"object"}}}],"messages":[{"role":"system","content":"21"},{"role":"user","content":"22"}]}', false),
	(162621700023077081, 25, 'http://127.0.0.1:37543/v1/chat/completions', false),
	(162621700023077081, 26, '{"choices":[{"index":0,"message":{"role":"assistant","content":null,"tool_calls":[{"id":"call_1_0","type":"function","function":{"name":"send_mail","arguments":"{\"text\":\"an apology\"}"}}]},"finish_reason":"tool_calls"}],"usage":{"prompt_tokens":53,"completion_tokens":1,"total_tokens":54}}', false),
	(162621700023077081, 27, '', false),
	(162621700023077081, 28, '{"calls":[["call_1_0","send_mail","{\"text\":\"an apology\"}"]]}', false),
	(162621700023077081, 30, '{"text":"an apology"}', false),
	(162621700023077081, 32, 'mailed an apology', false),
	(162621700023077081, 35, ',{"role":"assistant","content":"","tool_calls":[{"id":"call_1_0","type":"function","function":{"name":"send_mail","arguments":"{\"text\":\"an apology\"}"}}]},{"role":"tool","content":"mailed an apology","tool_call_id":"call_1_0"}]}', false),
	(162621700023077081, 36, '{"choices":[{"index":0,"message":{"role":"assistant","content":"Sent. []"},"finish_reason":"stop"}],"usage":{"prompt_tokens":58,"completion_tokens":2,"total_tokens":60}}', false),
	(162621700023077081, 37, 'Sent. []', false),
	(162621700153405729, 1, '{"ticket":"Be warm."}', false),
	(162621700153405729, 2, 'process: sequential
task summary
Summarise the day.
A short text
by Analyst
task reply
Answer this: {ticket}
A short text
by Clerk
You are Analyst. You work for a shop.
Your goal: Do the Analyst''s work well
tools: 
You are Clerk. You work for a shop.
Your goal: Do the Clerk''s work well
tools: send_mail', false),
	(162621700153405729, 5, '{"inputs":[],"context":[]}', false),
	(162621700153405729, 7, 'model: scripted
settings: {}', false),
	(162621700153405729, 9, 'You are Analyst. You work for a shop.
Your goal: Do the Analyst''s work well', false),
	(162621700153405729, 10, 'Summarise the day.

Expected output: A short text', false),
	(162621700153405729, 11, 'A parcel broke.', false),
	(162621700153405729, 13, '{"inputs":["ticket"],"context":["summary"]}', false),
	(162621700153405729, 15, 'model: scripted
settings: {}
tools: [["send_mail","Write to the customer.",{"additionalProperties":false,"properties":{"text":{"type":"string"}},"required":["text"],"type":"object"}]]
schema: null', false),
	(162621700153405729, 17, 'You are Clerk. You work for a shop.
Your goal: Do the Clerk''s work well', false),
	(162621700153405729, 18, 'Answer this: Be warm.

Expected output: A short text

<output of="summary">
A parcel broke.
</output>', false),
	(162621700153405729, 20, '{"model":"scripted","tools":[{"type":"function","function":{"name":"send_mail","description":"Write to the customer.","parameters":{"additionalProperties":false,"properties":{"text":{"type":"string"}},"required":["text"],"type":"object"}}}],"messages":[{"role":"system","content":"17"},{"role":"user","content":"18"}]}', false),
	(162621700153405729, 21, 'http://127.0.0.1:40153/v1/chat/completions', false),
	(162621700153405729, 22, '{"choices":[{"index":0,"message":{"role":"assistant","content":null,"tool_calls":[{"id":"call_1_0","type":"function","function":{"name":"send_mail","arguments":"{\"text\":\"a warm word\"}"}}]},"finish_reason":"tool_calls"}],"usage":{"prompt_tokens":44,"completion_tokens":1,"total_tokens":45}}', false),
	(162621700153405729, 23, '', false),
	(162621700153405729, 24, '{"calls":[["call_1_0","send_mail","{\"text\":\"a warm word\"}"]]}', false),
	(162621700153405729, 26, '{"text":"a warm word"}', false),
	(162621707774893852, 1, '{"ticket":"Order 17 came broken, and I was charged twice."}', false),
	(162621707774893852, 2, 'process: sequential
task reply
Answer this: {ticket}
A short text
by Clerk
You are Clerk. You work for a shop.
Your goal: Do the Clerk''s work well
tools: look_up, charge', false),
	(162621707774893852, 5, '{"inputs":["ticket"],"context":[]}', false),
	(162621707774893852, 7, 'model: scripted
settings: {}
tools: [["look_up","Find an order.",{"additionalProperties":false,"properties":{"order":{"type":"integer"}},"required":["order"],"type":"object"}],["charge","Take a payment.",{"additionalProperties":false,"properties":{"order":{"type":"integer"}},"required":["order"],"type":"object"}]]
schema: null', false),
	(162621707774893852, 9, 'You are Clerk. You work for a shop.
Your goal: Do the Clerk''s work well', false),
	(162621707774893852, 10, 'Answer this: Order 17 came broken, and I was charged twice.

Expected output: A short text', false),
	(162621707774893852, 12, '{"model":"scripted","tools":[{"type":"function","function":{"name":"look_up","description":"Find an order.","parameters":{"additionalProperties":false,"properties":{"order":{"type":"integer"}},"required":["order"],"type":"object"}}},{"type":"function","function":{"name":"charge","description":"Take a payment.","parameters":{"additionalProperties":false,"properties":{"order":{"type":"integer"}},"required":["order"],"type":"object"}}}],"messages":[{"role":"system","content":"9"},{"role":"user","content":"10"}]}', false),
	(162621707774893852, 13, 'http://127.0.0.1:35137/v1/chat/completions', false),
	(162621718077430856, 1, '{"ticket":"Order 17 came broken, and I was charged twice."}', false),
	(162621718077430856, 2, 'process: sequential
task reply
Answer this: {ticket}
A short text
by Clerk
You are Clerk. You work for a shop.
Your goal: Do the Clerk''s work well
tools: ', false),
	(162621707774893852, 14, '{"choices":[{"index":0,"message":{"role":"assistant","content":null,"tool_calls":[{"id":"call_1_0","type":"function","function":{"name":"look_up","arguments":"{\"order\":17}"}}]},"finish_reason":"tool_calls"}],"usage":{"prompt_tokens":41,"completion_tokens":1,"total_tokens":42}}', false),
	(162621707774893852, 15, '', false),
	(162621707774893852, 16, '{"calls":[["call_1_0","look_up","{\"order\":17}"]]}', false),
	(162621707774893852, 18, '{"order":17}', false),
	(162621707774893852, 20, 'parcel 17 left the depot', false),
	(162621707774893852, 23, ',{"role":"assistant","content":"","tool_calls":[{"id":"call_1_0","type":"function","function":{"name":"look_up","arguments":"{\"order\":17}"}}]},{"role":"tool","content":"parcel 17 left the depot","tool_call_id":"call_1_0"}]}', false),
	(162621707774893852, 24, '{"choices":[{"index":0,"message":{"role":"assistant","content":null,"tool_calls":[{"id":"call_2_0","type":"function","function":{"name":"charge","arguments":"{\"order\":17}"}}]},"finish_reason":"tool_calls"}],"usage":{"prompt_tokens":48,"completion_tokens":1,"total_tokens":49}}', false),
	(162621707774893852, 25, '{"calls":[["call_2_0","charge","{\"order\":17}"]]}', false),
	(162621717620445968, 1, '{"ticket":"Order 17 came broken, and I was charged twice."}', false),
	(162621717620445968, 2, 'process: sequential
task reply
Answer this: {ticket}
A short text
by Clerk
You are Clerk. You work for a shop.
Your goal: Do the Clerk''s work well
tools: send_mail', false),
	(162621717620445968, 5, '{"inputs":["ticket"],"context":[]}', false),
	(162621717620445968, 7, 'model: scripted
settings: {}
tools: [["send_mail","Write to the customer.",{"additionalProperties":false,"properties":{"text":{"type":"string"}},"required":["text"],"type":"object"}]]
schema: null', false),
	(162621717620445968, 9, 'You are Clerk. You work for a shop.
Your goal: Do the Clerk''s work well', false),
	(162621717620445968, 10, 'Answer this: Order 17 came broken, and I was charged twice.

Expected output: A short text', false),
	(162621717620445968, 12, '{"model":"scripted","tools":[{"type":"function","function":{"name":"send_mail","description":"Write to the customer.","parameters":{"additionalProperties":false,"properties":{"text":{"type":"string"}},"required":["text"],"type":"object"}}}],"messages":[{"role":"system","content":"9"},{"role":"user","content":"10"}]}', false),
	(162621717620445968, 13, 'http://127.0.0.1:38281/v1/chat/completions', false),
	(162621717620445968, 14, '{"choices":[{"index":0,"message":{"role":"assistant","content":null,"tool_calls":[{"id":"call_1_0","type":"function","function":{"name":"send_mail","arguments":"{\"text\":\"an apology\"}"}}]},"finish_reason":"tool_calls"}],"usage":{"prompt_tokens":41,"completion_tokens":1,"total_tokens":42}}', false),
	(162621717620445968, 15, '', false),
	(162621717620445968, 16, '{"calls":[["call_1_0","send_mail","{\"text\":\"an apology\"}"]]}', false),
	(162621717620445968, 18, '{"text":"an apology"}', false),
	(162621717620445968, 20, 'mailed an apology', false),
	(162621717620445968, 23, ',{"role":"assistant","content":"","tool_calls":[{"id":"call_1_0","type":"function","function":{"name":"send_mail","arguments":"{\"text\":\"an apology\"}"}}]},{"role":"tool","content":"mailed an apology","tool_call_id":"call_1_0"}]}', false),
	(162621718077430856, 9, 'You are Clerk. You work for a shop.
Your goal: Do the Clerk''s work well', false),
	(162621718077430856, 10, 'Answer this: Order 17 came broken, and I was charged twice.

Expected output: A short text', false),
	(162621718077430856, 12, '{"model":"scripted","messages":[{"role":"system","content":"9"},{"role":"user","content":"10"}]}', false),
	(162621718077430856, 13, 'http://127.0.0.1:33067/v1/chat/completions', false),
	(162621718077430856, 14, '{"choices":[{"index":0,"message":{"role":"assistant","content":"Your card is [card]."},"finish_reason":"stop"}],"usage":{"prompt_tokens":41,"completion_tokens":7,"total_tokens":48}}', true),
	(162621718077430856, 15, 'Your card is [card].', true),
	(162621718282716212, 1, '{"ticket":"Order 17 was charged to the card [card]."}', true),
	(162621718282716212, 2, 'process: sequential
task reply
Answer this: {ticket}
A short text
by Clerk
You are Clerk. You work for a shop.
Your goal: Do the Clerk''s work well
tools: look_up, refund, send_mail', false),
	(162621718282716212, 5, '{"inputs":["ticket"],"context":[]}', false),
	(162621718282716212, 7, 'model: scripted
settings: {}
tools: [["look_up","Find an order.",{"additionalProperties":false,"properties":{"order":{"type":"integer"}},"required":["order"],"type":"object"}],["refund","Pay money back.",{"additionalProperties":false,"properties":{"order":{"type":"integer"},"amount":{"type":"number"}},"required":["order","amount"],"type":"object"}],["send_mail","Write to the customer.",{"additionalProperties":false,"properties":{"text":{"type":"string"}},"required":["text"],"type":"object"}]]
schema: null', false),
	(162621718282716212, 9, 'You are Clerk. You work for a shop.
Your goal: Do the Clerk''s work well', false),
	(162621718282716212, 10, 'Answer this: Order 17 was charged to the card [card].

Expected output: A short text', false),
	(162621718282716212, 12, '{"model":"scripted","tools":[{"type":"function","function":{"name":"look_up","description":"Find an order.","parameters":{"additionalProperties":false,"properties":{"order":{"type":"integer"}},"required":["order"],"type":"object"}}},{"type":"function","function":{"name":"refund","description":"Pay money back.","parameters":{"additionalProperties":false,"properties":{"order":{"type":"integer"},"amount":{"type":"number"}},"required":["order","amount"],"type":"object"}}},{"type":"function","function":{"name":"send_mail","description":"Write to the customer.","parameters":{"additionalProperties":false,"properties":{"text":{"type":"string"}},"required":["text"],"type":"object"}}}],"messages":[{"role":"system","content":"9"},{"role":"user","content":"Answer this: Order 17 was charged to the card [card].\n\nExpected output: A short text"}]}', false),
	(162621718282716212, 13, 'http://127.0.0.1:33427/v1/chat/completions', false),
	(162621718282716212, 14, '{"choices":[{"index":0,"message":{"role":"assistant","content":null,"tool_calls":[{"id":"call_1_0","type":"function","function":{"name":"look_up","arguments":"{\"order\":17}"}}]},"finish_reason":"tool_calls"}],"usage":{"prompt_tokens":42,"completion_tokens":1,"total_tokens":43}}', false),
	(162621718282716212, 15, '', false),
	(162621718282716212, 16, '{"calls":[["call_1_0","look_up","{\"order\":17}"]]}', false),
	(162621718282716212, 18, '{"order":17}', false),
	(162621718282716212, 20, 'parcel 17 left the depot', false),
	(162621718282716212, 23, ',{"role":"assistant","content":"","tool_calls":[{"id":"call_1_0","type":"function","function":{"name":"look_up","arguments":"{\"order\":17}"}}]},{"role":"tool","content":"parcel 17 left the depot","tool_call_id":"call_1_0"}]}', false),
	(162621718282716212, 24, '{"choices":[{"index":0,"message":{"role":"assistant","content":null,"tool_calls":[{"id":"call_2_0","type":"function","function":{"name":"refund","arguments":"{\"order\":17,\"amount\":40}"}},{"id":"call_2_1","type":"function","function":{"name":"send_mail","arguments":"{\"text\":\"an apology\"}"}}]},"finish_reason":"tool_calls"}],"usage":{"prompt_tokens":49,"completion_tokens":1,"total_tokens":50}}', false),
	(162621718282716212, 25, '{"calls":[["call_2_0","refund","{\"order\":17,\"amount\":40}"],["call_2_1","send_mail","{\"text\":\"an apology\"}"]]}', false),
	(162621718282716212, 27, '{"order":17,"amount":40}', false),
	(162621718282716212, 29, '{"text":"an apology"}', false),
	(162621718282716212, 31, 'mailed an apology', false),
	(162621718828394721, 1, '{"customer":"ada","ticket":"Order 17 came broken, and I was charged twice."}', false),
	(162621718828394721, 2, 'process: sequential
task reply
Answer this: {ticket}
A short text
by Clerk
You are Clerk. You work for a shop.
Your goal: Do the Clerk''s work well
tools: ', false),
	(162621718828394721, 5, '{"inputs":["ticket"],"context":[]}', false),
	(162621718828394721, 7, 'Answer this: Order 17 came broken, and I was charged twice.

Expected output: A short text', false),
	(162621718828394721, 9, '[["policy","Broken goods are replaced."]]', false),
	(162621718828394721, 12, '[["a note","Ada prefers a refund of an order to her card."]]', false),
	(162621718828394721, 14, 'model: scripted
settings: {}', false),
	(162621718828394721, 16, 'You are Clerk. You work for a shop.
Your goal: Do the Clerk''s work well', false),
	(162621718828394721, 17, 'Answer this: Order 17 came broken, and I was charged twice.

Expected output: A short text

These passages come from your reference material. Use those that bear on the work.

<knowledge from="policy">
Broken goods are replaced.
</knowledge>

These notes were kept before this run, and may be out of date. Use those that help.

<memory from="a note">
Ada prefers a refund of an order to her card.
</memory>', false),
	(162621718828394721, 19, '{"model":"scripted","messages":[{"role":"system","content":"16"},{"role":"user","content":"17"}]}', false),
	(162621718828394721, 20, 'http://127.0.0.1:44849/v1/chat/completions', false),
	(162621718828394721, 21, 'Order 17 gets a new vase. [goods are replaced; prefers a refund]', false),
	(162621718828394721, 22, '{"choices":[{"index":0,"message":{"role":"assistant","content":"21"},"finish_reason":"stop"}],"usage":{"prompt_tokens":120,"completion_tokens":16,"total_tokens":136}}', false),
	(162621718828394721, 25, '', false),
	(162621719331799915, 1, '{"customer":"ada","ticket":"Order 17 came broken, and I was charged twice."}', false),
	(162621719331799915, 2, 'process: sequential
task reply
Answer this: {ticket}
A short text
by Lead
You are Lead. You work for a shop.
Your goal: Do the Lead''s work well
tools: ', false),
	(162621719331799915, 5, '{"inputs":["ticket"],"context":[]}', false),
	(162621719331799915, 7, 'Answer this: Order 17 came broken, and I was charged twice.

Expected output: A short text', false),
	(162621719331799915, 9, '[["policy","Broken goods are replaced."]]', false),
	(162621719331799915, 12, '[["reply in run knowledge_and_memory","Order 17 gets a new vase. [goods are replaced; prefers a refund]"],["a note","Ada prefers a refund of an order to her card."]]', false),
	(162621719981386038, 41, 'Write the reply.

Expected output: A short text

<ticket>
Order 17 came broken, and I was charged twice.
</ticket>

<output of="summary">
A parcel broke.
</output>

<output of="risk">
Low. [A parcel broke]
</output>', false),
	(162621719981386038, 43, '{"model":"scripted","messages":[{"role":"system","content":"40"},{"role":"user","content":"41"}]}', false),
	(162621719331799915, 14, 'model: scripted
settings: {}
tools: [["delegate","Hand a part of the job to a coworker, who gets your inputs too. Calls run at once. Coworkers:\n- Clerk: Do the Clerk''s work well (tools: refund)",{"type":"object","properties":{"coworker":{"type":"string","enum":["Clerk"]},"task":{"type":"string","description":"what to produce"},"expected_output":{"type":"string","description":"in what form"},"leave_alone":{"type":"string","description":"what not to do"},"use_results":{"type":"array","items":{"type":"string"},"description":"ids of earlier results that it needs"}},"required":["coworker","task","expected_output"]}]]
schema: null', false),
	(162621719331799915, 16, 'You are Lead. You work for a shop.
Your goal: Do the Lead''s work well', false),
	(162621719331799915, 17, 'Answer this: Order 17 came broken, and I was charged twice.

Expected output: A short text

These passages come from your reference material. Use those that bear on the work.

<knowledge from="policy">
Broken goods are replaced.
</knowledge>

These notes were kept before this run, and may be out of date. Use those that help.

<memory from="reply in run knowledge_and_memory">
Order 17 gets a new vase. [goods are replaced; prefers a refund]
</memory>

<memory from="a note">
Ada prefers a refund of an order to her card.
</memory>', false),
	(162621719331799915, 19, '{"model":"scripted","tools":[{"type":"function","function":{"name":"delegate","description":"Hand a part of the job to a coworker, who gets your inputs too. Calls run at once. Coworkers:\n- Clerk: Do the Clerk''s work well (tools: refund)","parameters":{"type":"object","properties":{"coworker":{"type":"string","enum":["Clerk"]},"task":{"type":"string","description":"what to produce"},"expected_output":{"type":"string","description":"in what form"},"leave_alone":{"type":"string","description":"what not to do"},"use_results":{"type":"array","items":{"type":"string"},"description":"ids of earlier results that it needs"}},"required":["coworker","task","expected_output"]}}}],"messages":[{"role":"system","content":"16"},{"role":"user","content":"17"}]}', false),
	(162621719331799915, 20, 'http://127.0.0.1:36459/v1/chat/completions', false),
	(162621719331799915, 21, '{"coworker":"Clerk","task":"Refund order 17","expected_output":"One line"}', false),
	(162621719331799915, 22, '{"choices":[{"index":0,"message":{"role":"assistant","content":null,"tool_calls":[{"id":"call_1_0","type":"function","function":{"name":"delegate","arguments":"21"}}]},"finish_reason":"tool_calls"}],"usage":{"prompt_tokens":151,"completion_tokens":1,"total_tokens":152}}', false),
	(162621719331799915, 23, '', false),
	(162621719331799915, 24, '{"calls":[["call_1_0","delegate","21"]]}', false),
	(162621719331799915, 26, '{"brief":"Refund order 17\n\nExpected output: One line","inputs":["ticket"],"context":[]}', false),
	(162621719331799915, 28, 'Refund order 17

Expected output: One line

<ticket>
Order 17 came broken, and I was charged twice.
</ticket>', false),
	(162621719331799915, 33, 'model: scripted
settings: {}
tools: [["refund","Pay money back.",{"additionalProperties":false,"properties":{"order":{"type":"integer"},"amount":{"type":"number"}},"required":["order","amount"],"type":"object"}]]
schema: null', false),
	(162621719331799915, 35, 'You are Clerk. You work for a shop.
Your goal: Do the Clerk''s work well', false),
	(162621719331799915, 36, 'Refund order 17

Expected output: One line
Only if this is outside your role, reply NOT_MY_ROLE and why.

<ticket>
Order 17 came broken, and I was charged twice.
</ticket>

These passages come from your reference material. Use those that bear on the work.

<knowledge from="policy">
Broken goods are replaced.
</knowledge>

These notes were kept before this run, and may be out of date. Use those that help.

<memory from="reply in run knowledge_and_memory">
Order 17 gets a new vase. [goods are replaced; prefers a refund]
</memory>

<memory from="a note">
Ada prefers a refund of an order to her card.
</memory>', false),
	(162621719331799915, 38, '{"model":"scripted","tools":[{"type":"function","function":{"name":"refund","description":"Pay money back.","parameters":{"additionalProperties":false,"properties":{"order":{"type":"integer"},"amount":{"type":"number"}},"required":["order","amount"],"type":"object"}}}],"messages":[{"role":"system","content":"35"},{"role":"user","content":"36"}]}', false),
	(162621719331799915, 39, 'http://127.0.0.1:36571/v1/chat/completions', false),
	(162621719331799915, 40, '{"choices":[{"index":0,"message":{"role":"assistant","content":null,"tool_calls":[{"id":"call_1_0","type":"function","function":{"name":"refund","arguments":"{\"order\":17,\"amount\":40}"}}]},"finish_reason":"tool_calls"}],"usage":{"prompt_tokens":172,"completion_tokens":1,"total_tokens":173}}', false),
	(162621719331799915, 41, '{"calls":[["call_1_0","refund","{\"order\":17,\"amount\":40}"]]}', false),
	(162621719331799915, 43, '{"order":17,"amount":40}', false),
	(162621719981386038, 1, '{"ticket":"Order 17 came broken, and I was charged twice."}', false),
	(162621719981386038, 2, '@start() gather
@listen(gather) keep
@router(keep) begin
@listen(again) draft
@router(draft) judge
@listen(good) publish', false),
	(162621719981386038, 5, '', false),
	(162621719981386038, 6, '{"set":{"id":"7c739e7c-df9a-4de4-b220-a1b4dd3e22dd","ticket":"Order 17 came broken, and I was charged twice."}}', false),
	(162621719981386038, 8, '{"inputs":[],"context":[]}', false),
	(162621719981386038, 10, '[]', false),
	(162621719981386038, 14, '{"inputs":["ticket"],"context":[]}', false),
	(162621719981386038, 16, 'model: scripted
settings: {}', false),
	(162621719981386038, 18, 'You are Analyst. You work for a shop.
Your goal: Do the Analyst''s work well', false),
	(162621719981386038, 19, 'Summarise: Order 17 came broken, and I was charged twice.

Expected output: A short text', false),
	(162621719981386038, 21, '{"model":"scripted","messages":[{"role":"system","content":"18"},{"role":"user","content":"19"}]}', false),
	(162621719981386038, 22, 'http://127.0.0.1:45969/v1/chat/completions', false),
	(162621719981386038, 23, '{"choices":[{"index":0,"message":{"role":"assistant","content":"A parcel broke."},"finish_reason":"stop"}],"usage":{"prompt_tokens":42,"completion_tokens":3,"total_tokens":45}}', false),
	(162621719981386038, 24, 'A parcel broke.', false),
	(162621719981386038, 26, '{"inputs":[],"context":["summary"]}', false),
	(162621719981386038, 29, 'You are Lawyer. You work for a shop.
Your goal: Do the Lawyer''s work well', false),
	(162621719981386038, 30, 'Rate the risk.

Expected output: A short text
Write it in Markdown.

<output of="summary">
A parcel broke.
</output>', false),
	(162621719981386038, 32, '{"model":"scripted","messages":[{"role":"system","content":"29"},{"role":"user","content":"30"}]}', false),
	(162621719981386038, 33, 'http://127.0.0.1:37897/v1/chat/completions', false),
	(162621719981386038, 34, '{"choices":[{"index":0,"message":{"role":"assistant","content":"Low. [A parcel broke]"},"finish_reason":"stop"}],"usage":{"prompt_tokens":48,"completion_tokens":5,"total_tokens":53}}', false),
	(162621719981386038, 35, 'Low. [A parcel broke]', false),
	(162621719981386038, 37, '{"inputs":["ticket"],"context":["summary","risk"]}', false),
	(162621719981386038, 40, 'You are Writer. You work for a shop.
Your goal: Do the Writer''s work well', false),
	(162621719981386038, 44, 'http://127.0.0.1:37437/v1/chat/completions', false),
	(162621719981386038, 45, '{"choices":[{"index":0,"message":{"role":"assistant","content":"Sorry. [A parcel broke; Low.; charged twice]"},"finish_reason":"stop"}],"usage":{"prompt_tokens":73,"completion_tokens":11,"total_tokens":84}}', false),
	(162621719981386038, 46, 'Sorry. [A parcel broke; Low.; charged twice]', false),
	(162621719981386038, 47, '{"$type":"clearcrew._crew.outputs:CrewOutput","value":{"raw":"Sorry. [A parcel broke; Low.; charged twice]","pydantic":null,"json_dict":null,"items":null,"tasks_output":[{"$type":"clearcrew._crew.outputs:TaskOutput","value":{"raw":"A parcel broke.","pydantic":null,"json_dict":null,"items":null,"name":"summary","description":"Summarise: Order 17 came broken, and I was charged twice.","expected_output":"A short text","agent":"Analyst","messages":[{"role":"system","content":"You are Analyst. You work for a shop.\nYour goal: Do the Analyst''s work well"},{"role":"user","content":"Summarise: Order 17 came broken, and I was charged twice.\n\nExpected output: A short text"},{"role":"assistant","content":"A parcel broke."}]}},{"$type":"clearcrew._crew.outputs:TaskOutput","value":{"raw":"Low. [A parcel broke]","pydantic":null,"json_dict":null,"items":null,"name":"risk","description":"Rate the risk.","expected_output":"A short text","agent":"Lawyer","messages":[{"role":"system","content":"You are Lawyer. You work for a shop.\nYour goal: Do the Lawyer''s work well"},{"role":"user","content":"Rate the risk.\n\nExpected output: A short text\nWrite it in Markdown.\n\n<output of=\"summary\">\nA parcel broke.\n</output>"},{"role":"assistant","content":"Low. [A parcel broke]"}]}},{"$type":"clearcrew._crew.outputs:TaskOutput","value":{"raw":"Sorry. [A parcel broke; Low.; charged twice]","pydantic":null,"json_dict":null,"items":null,"name":"reply","description":"Write the reply.","expected_output":"A short text","agent":"Writer","messages":[{"role":"system","content":"You are Writer. You work for a shop.\nYour goal: Do the Writer''s work well"},{"role":"user","content":"Write the reply.\n\nExpected output: A short text\n\n<ticket>\nOrder 17 came broken, and I was charged twice.\n</ticket>\n\n<output of=\"summary\">\nA parcel broke.\n</output>\n\n<output of=\"risk\">\nLow. [A parcel broke]\n</output>"},{"role":"assistant","content":"Sorry. [A parcel broke; Low.; charged twice]"}]}}],"token_usage":{"$type":"clearcrew._values:UsageMetrics","value":{"total_tokens":182,"prompt_tokens":163,"cached_prompt_tokens":0,"completion_tokens":19,"reasoning_tokens":0,"successful_requests":3}},"run_id":"flow","status":"ok","findings":[],"skipped":[],"answered_by":["reply"]}}', false),
	(162621719981386038, 48, '{"set":{"drafts":[],"kept":{"set":{"$type":"set","value":[1]},"tuple":{"$type":"tuple","value":[1,"a"]},"date":{"$type":"date","value":"2026-05-04"},"path":{"$type":"Path","value":"out/a.txt"},"enum":{"$type":"upgrade.programs:Mood","value":"cross"},"dataclass":{"$type":"upgrade.programs:Parcel","value":{"order":17,"size":{"$type":"tuple","value":[2,3]}}},"model":{"$type":"upgrade.programs:Label","value":{"topic":"other"}}}},"gone":[],"half_done":[],"turn":1}', false),
	(162621719981386038, 50, '{"inputs":[],"context":["gather"]}', false),
	(162621719981386038, 52, '["gather"]', false),
	(162621719981386038, 54, 'null', false),
	(162621719981386038, 55, '{"set":{"reply":"Sorry. [A parcel broke; Low.; charged twice]"},"gone":[],"half_done":[],"turn":2}', false),
	(162621719981386038, 57, '{"inputs":[],"context":["keep"]}', false),
	(162621719981386038, 59, '["keep"]', false),
	(162621719981386038, 61, '"again"', false),
	(162621719981386038, 62, '{"set":{},"gone":[],"half_done":[],"turn":3}', false),
	(162621719981386038, 63, 'again', false),
	(162621719981386038, 65, '{"inputs":[],"context":["begin"]}', false),
	(162621719981386038, 67, '["begin"]', false),
	(162621719981386038, 71, 'Write draft 1.', false),
	(162621719981386038, 73, '{"model":"scripted","messages":[{"role":"user","content":"Write draft 1."}]}', false),
	(162621719981386038, 74, 'http://127.0.0.1:37097/v1/chat/completions', false),
	(162621719981386038, 75, '{"choices":[{"index":0,"message":{"role":"assistant","content":"Draft 1."},"finish_reason":"stop"}],"usage":{"prompt_tokens":4,"completion_tokens":2,"total_tokens":6}}', false),
	(162621719981386038, 76, 'Draft 1.', false),
	(162621719981386038, 77, '{"set":{"drafts":["Draft 1."]},"gone":[],"half_done":[],"turn":4}', false),
	(162621719981386038, 79, '{"inputs":[],"context":["draft"]}', false),
	(162621719981386038, 81, '["draft"]', false),
	(162621719981386038, 83, '{"set":{},"gone":[],"half_done":[],"turn":5}', false),
	(162621719981386038, 85, '{"inputs":[],"context":["judge"]}', false),
	(162621719981386038, 87, '["judge"]', false),
	(162621719981386038, 91, 'Write draft 2.', false),
	(162621719981386038, 93, '{"model":"scripted","messages":[{"role":"user","content":"Write draft 2."}]}', false),
	(162621719981386038, 94, 'http://127.0.0.1:35859/v1/chat/completions', false),
	(162621719981386038, 95, '{"choices":[{"index":0,"message":{"role":"assistant","content":"Draft 2."},"finish_reason":"stop"}],"usage":{"prompt_tokens":4,"completion_tokens":2,"total_tokens":6}}', false),
	(162621719981386038, 96, 'Draft 2.', false),
	(162621719981386038, 97, '{"set":{"drafts":["Draft 1.","Draft 2."]},"gone":[],"half_done":[],"turn":6}', false),
	(162621719981386038, 101, '"good"', false),
	(162621719981386038, 102, '{"set":{},"gone":[],"half_done":[],"turn":7}', false),
	(162621719981386038, 103, 'good', false),
	(162621719981386038, 107, '{"$type":"tuple","value":["Draft 2.",{"$type":"upgrade.programs:Mood","value":"calm"}]}', false),
	(162621719981386038, 108, '{"set":{},"gone":[],"half_done":[],"turn":8}', false),
	(162621720902433424, 1, '{"ticket":"Order 17 came broken, and I was charged twice."}', false),
	(162621720902433424, 2, '@start() sort
@listen(sort) schedule
@listen(sort) settle
@listen(schedule and settle) close', false),
	(162621720902433424, 5, '', false),
	(162621720902433424, 6, '{"set":{"ticket":"Order 17 came broken, and I was charged twice.","label":null,"due":null,"notes":[],"tags":{"$type":"set","value":[]},"tries":0,"id":"e4a3c792-6e57-414e-b406-a7440e2c63c1"}}', false),
	(162621720902433424, 8, '{"inputs":[],"context":[]}', false),
	(162621720902433424, 10, '[]', false),
	(162621720902433424, 13, 'model: scripted
settings: {}
tools: []
schema: {"properties":{"topic":{"enum":["billing","damage","other"],"type":"string"}},"required":["topic"],"type":"object"}', false),
	(162621720902433424, 15, 'Order 17 came broken, and I was charged twice.
Reply with JSON only: {"topic": "billing"|"damage"|"other"}', false),
	(162621720902433424, 17, '{"model":"scripted","messages":[{"role":"user","content":"15"}],"response_format":{"type":"json_schema","json_schema":{"name":"answer","strict":true,"schema":{"properties":{"topic":{"enum":["billing","damage","other"],"type":"string"}},"required":["topic"],"type":"object","additionalProperties":false}}}}', false),
	(162621720902433424, 18, 'http://127.0.0.1:36247/v1/chat/completions', false),
	(162621720902433424, 19, '{"choices":[{"index":0,"message":{"role":"assistant","content":"{\"topic\":\"damage\"}"},"finish_reason":"stop"}],"usage":{"prompt_tokens":27,"completion_tokens":4,"total_tokens":31}}', false),
	(162621720902433424, 20, '{"topic":"damage"}', false),
	(162621720902433424, 21, '{"$type":"upgrade.programs:Parcel","value":{"order":17,"size":{"$type":"tuple","value":[2,3]}}}', false),
	(162621720902433424, 22, '{"set":{"label":{"$type":"upgrade.programs:Label","value":{"topic":"damage"}}},"gone":[],"half_done":[],"turn":1}', false),
	(162621720902433424, 24, '{"inputs":[],"context":["sort"]}', false),
	(162621720902433424, 26, '["sort"]', false),
	(162621720902433424, 31, '{"$type":"tuple","value":[2,3]}', false),
	(162621720902433424, 32, '{"set":{"due":{"$type":"date","value":"2026-05-04"},"tags":{"$type":"set","value":["dated"]},"tries":1},"gone":[],"half_done":[["task:settle",{"tries":0},{"tries":1}]],"turn":2}', false),
	(162621720902433424, 34, 'model: scripted
settings: {}
tools: []
schema: {"properties":{"level":{"type":"integer"},"due":{"format":"date","type":"string"}},"required":["level","due"],"type":"object"}', false),
	(162621720902433424, 36, 'Order 17
Reply with JSON only: {"level": integer, "due": date}', false),
	(162621720902433424, 38, '{"model":"scripted","messages":[{"role":"user","content":"36"}],"response_format":{"type":"json_schema","json_schema":{"name":"answer","strict":true,"schema":{"properties":{"level":{"type":"integer"},"due":{"format":"date","type":"string"}},"required":["level","due"],"type":"object","additionalProperties":false}}}}', false),
	(162621720902433424, 39, 'http://127.0.0.1:36941/v1/chat/completions', false),
	(162621720902433424, 40, '{"choices":[{"index":0,"message":{"role":"assistant","content":"{\"level\":2,\"due\":\"2026-05-04\"}"},"finish_reason":"stop"}],"usage":{"prompt_tokens":16,"completion_tokens":7,"total_tokens":23}}', false),
	(162621720902433424, 41, '{"level":2,"due":"2026-05-04"}', false),
	(162621720902433424, 44, '{"inputs":["ticket"],"context":[]}', false),
	(162621720902433424, 46, 'model: scripted
settings: {}
tools: [["look_up","Find an order.",{"additionalProperties":false,"properties":{"order":{"type":"integer"}},"required":["order"],"type":"object"}],["refund","Pay money back.",{"additionalProperties":false,"properties":{"order":{"type":"integer"},"amount":{"type":"number"}},"required":["order","amount"],"type":"object"}],["send_mail","Write to the customer.",{"additionalProperties":false,"properties":{"text":{"type":"string"}},"required":["text"],"type":"object"}]]
schema: null', false),
	(162621720902433424, 48, 'You are Clerk. You work for a shop.
Your goal: Do the Clerk''s work well', false),
	(162621720902433424, 49, 'Answer this: Order 17 came broken, and I was charged twice.

Expected output: A short text', false),
	(162621720902433424, 51, '{"model":"scripted","tools":[{"type":"function","function":{"name":"look_up","description":"Find an order.","parameters":{"additionalProperties":false,"properties":{"order":{"type":"integer"}},"required":["order"],"type":"object"}}},{"type":"function","function":{"name":"refund","description":"Pay money back.","parameters":{"additionalProperties":false,"properties":{"order":{"type":"integer"},"amount":{"type":"number"}},"required":["order","amount"],"type":"object"}}},{"type":"function","function":{"name":"send_mail","description":"Write to the customer.","parameters":{"additionalProperties":false,"properties":{"text":{"type":"string"}},"required":["text"],"type":"object"}}}],"messages":[{"role":"system","content":"48"},{"role":"user","content":"49"}]}', false),
	(162621720902433424, 52, 'http://127.0.0.1:42043/v1/chat/completions', false),
	(162621720902433424, 53, '{"choices":[{"index":0,"message":{"role":"assistant","content":null,"tool_calls":[{"id":"call_1_0","type":"function","function":{"name":"look_up","arguments":"{\"order\":17}"}}]},"finish_reason":"tool_calls"}],"usage":{"prompt_tokens":41,"completion_tokens":1,"total_tokens":42}}', false),
	(162621720902433424, 54, '{"calls":[["call_1_0","look_up","{\"order\":17}"]]}', false),
	(162621720902433424, 56, '{"order":17}', false),
	(162621720902433424, 58, 'parcel 17 left the depot', false),
	(162621720902433424, 61, ',{"role":"assistant","content":"","tool_calls":[{"id":"call_1_0","type":"function","function":{"name":"look_up","arguments":"{\"order\":17}"}}]},{"role":"tool","content":"parcel 17 left the depot","tool_call_id":"call_1_0"}]}', false),
	(162621720902433424, 62, '{"choices":[{"index":0,"message":{"role":"assistant","content":null,"tool_calls":[{"id":"call_2_0","type":"function","function":{"name":"refund","arguments":"{\"order\":17,\"amount\":40}"}},{"id":"call_2_1","type":"function","function":{"name":"send_mail","arguments":"{\"text\":\"an apology\"}"}}]},"finish_reason":"tool_calls"}],"usage":{"prompt_tokens":48,"completion_tokens":1,"total_tokens":49}}', false),
	(162621720902433424, 63, '{"calls":[["call_2_0","refund","{\"order\":17,\"amount\":40}"],["call_2_1","send_mail","{\"text\":\"an apology\"}"]]}', false),
	(162621720902433424, 65, '{"order":17,"amount":40}', false),
	(162621720902433424, 67, '{"text":"an apology"}', false),
	(162621720902433424, 69, 'mailed an apology', false),
	(162621729747778057, 1, '{"ticket":"Order 17 came broken, and I was charged twice."}', false),
	(162621729747778057, 2, '@start() begin
@listen(begin) slow
@listen(begin) quick
@listen(quick) after_quick
@listen(slow and after_quick) close', false),
	(162621729747778057, 5, '', false),
	(162621729747778057, 6, '{"set":{"ticket":"Order 17 came broken, and I was charged twice.","label":null,"due":null,"notes":[],"tags":{"$type":"set","value":[]},"tries":0,"id":"157ea1eb-5d9f-49df-b70b-6341b962d53f"}}', false),
	(162621729747778057, 8, '{"inputs":[],"context":[]}', false),
	(162621729747778057, 10, '[]', false),
	(162621729747778057, 12, 'null', false),
	(162621729747778057, 13, '{"set":{"notes":["begun"]},"gone":[],"half_done":[],"turn":1}', false),
	(162621729747778057, 15, '{"inputs":[],"context":["begin"]}', false),
	(162621729747778057, 17, '["begin"]', false),
	(162621729747778057, 22, '{"set":{"notes":["begun","slow"],"tags":{"$type":"set","value":["quick"]},"tries":1},"gone":[],"half_done":[["task:slow",{"notes":["begun"],"tries":0},{"notes":["begun","slow"],"tries":1}]],"turn":2}', false),
	(162621729747778057, 24, '{"inputs":[],"context":["quick"]}', false),
	(162621729747778057, 26, '["quick"]', false),
	(162621729747778057, 28, '{"set":{},"gone":[],"half_done":[["task:slow",{"notes":["begun"],"tries":0},{"notes":["begun","slow"],"tries":1}]],"turn":3}', false),
	(162621729747778057, 30, 'model: scripted
settings: {}', false),
	(162621729747778057, 32, 'Count the vases.', false),
	(162621729747778057, 34, '{"model":"scripted","messages":[{"role":"user","content":"Count the vases."}]}', false),
	(162621729747778057, 35, 'http://127.0.0.1:37909/v1/chat/completions', false),
	(162621729747778057, 36, '{"choices":[{"index":0,"message":{"role":"assistant","content":"Counted."},"finish_reason":"stop"}],"usage":{"prompt_tokens":5,"completion_tokens":2,"total_tokens":7}}', false),
	(162621729747778057, 37, 'Counted.', false),
	(162621730371232690, 1, '{"id":"ada"}', false),
	(162621730371232690, 2, '@start() count', false),
	(162621730371232690, 5, '', false),
	(162621730371232690, 6, '{"set":{"id":"ada"}}', false),
	(162621730371232690, 8, '{"inputs":[],"context":[]}', false),
	(162621730371232690, 10, '[]', false),
	(162621730371232690, 12, '[{"$type":"date","value":"2026-05-04"}]', false),
	(162621730371232690, 13, '{"set":{"days":[{"$type":"date","value":"2026-05-04"}]},"gone":[],"half_done":[],"turn":1,"saved":{"id":"ada","days":[{"$type":"date","value":"2026-05-04"}]}}', false),
	(162621740958924877, 1, '{"ticket":"Parcel 1 is late."}', false),
	(162621740958924877, 2, 'process: sequential
task reply
Answer this: {ticket}
A short text
by Clerk
You are Clerk. You work for a shop.
Your goal: Do the Clerk''s work well
tools: refund, send_mail', false),
	(162621740958924877, 5, '{"inputs":["ticket"],"context":[]}', false),
	(162621740958924877, 7, 'model: scripted
settings: {}
tools: [["refund","Pay money back.",{"additionalProperties":false,"properties":{"order":{"type":"integer"},"amount":{"type":"number"}},"required":["order","amount"],"type":"object"}],["send_mail","Write to the customer.",{"additionalProperties":false,"properties":{"text":{"type":"string"}},"required":["text"],"type":"object"}]]
schema: null', false),
	(162621740958924877, 9, 'You are Clerk. You work for a shop.
Your goal: Do the Clerk''s work well', false),
	(162621740958924877, 10, 'Answer this: Parcel 1 is late.

Expected output: A short text', false),
	(162621742455902042, 23, ',{"role":"assistant","content":"","tool_calls":[{"id":"call_1_0","type":"function","function":{"name":"send_mail","arguments":"{\"text\":\"word of 3\"}"}}]},{"role":"tool","content":"mailed word of 3","tool_call_id":"call_1_0"}]}', false),
	(162621740958924877, 12, '{"model":"scripted","tools":[{"type":"function","function":{"name":"refund","description":"Pay money back.","parameters":{"additionalProperties":false,"properties":{"order":{"type":"integer"},"amount":{"type":"number"}},"required":["order","amount"],"type":"object"}}},{"type":"function","function":{"name":"send_mail","description":"Write to the customer.","parameters":{"additionalProperties":false,"properties":{"text":{"type":"string"}},"required":["text"],"type":"object"}}}],"messages":[{"role":"system","content":"9"},{"role":"user","content":"10"}]}', false),
	(162621740958924877, 13, 'http://127.0.0.1:35089/v1/chat/completions', false),
	(162621740958924877, 14, '{"choices":[{"index":0,"message":{"role":"assistant","content":null,"tool_calls":[{"id":"call_1_0","type":"function","function":{"name":"send_mail","arguments":"{\"text\":\"word of 1\"}"}}]},"finish_reason":"tool_calls"}],"usage":{"prompt_tokens":34,"completion_tokens":1,"total_tokens":35}}', false),
	(162621740958924877, 15, '', false),
	(162621740958924877, 16, '{"calls":[["call_1_0","send_mail","{\"text\":\"word of 1\"}"]]}', false),
	(162621740958924877, 18, '{"text":"word of 1"}', false),
	(162621740958924877, 20, 'mailed word of 1', false),
	(162621740958924877, 23, ',{"role":"assistant","content":"","tool_calls":[{"id":"call_1_0","type":"function","function":{"name":"send_mail","arguments":"{\"text\":\"word of 1\"}"}}]},{"role":"tool","content":"mailed word of 1","tool_call_id":"call_1_0"}]}', false),
	(162621740958924877, 24, '{"choices":[{"index":0,"message":{"role":"assistant","content":"Served. [mailed word of 1]"},"finish_reason":"stop"}],"usage":{"prompt_tokens":38,"completion_tokens":6,"total_tokens":44}}', false),
	(162621740958924877, 25, 'Served. [mailed word of 1]', false),
	(162621740958924877, 26, '{"report":{"raw":"Served. [mailed word of 1]","value":null,"tasks":{"reply":"Served. [mailed word of 1]"},"skipped":[],"token_usage":{"total_tokens":79,"prompt_tokens":72,"cached_prompt_tokens":0,"completion_tokens":7,"reasoning_tokens":0,"successful_requests":2}},"typed":{"$type":"clearcrew._crew.outputs:CrewOutput","value":{"raw":"Served. [mailed word of 1]","pydantic":null,"json_dict":null,"items":null,"tasks_output":[{"$type":"clearcrew._crew.outputs:TaskOutput","value":{"raw":"Served. [mailed word of 1]","pydantic":null,"json_dict":null,"items":null,"name":"reply","description":"Answer this: Parcel 1 is late.","expected_output":"A short text","agent":"Clerk","messages":[]}}],"token_usage":{"$type":"clearcrew._values:UsageMetrics","value":{"total_tokens":79,"prompt_tokens":72,"cached_prompt_tokens":0,"completion_tokens":7,"reasoning_tokens":0,"successful_requests":2}},"run_id":"ede12b35606c930427541a2ae4486db0","status":"ok","findings":[],"skipped":[],"answered_by":["reply"]}},"values":["Served. [mailed word of 1]"]}', false),
	(162621741900362630, 1, '{"ticket":"Parcel 2 is lost, so I want my money."}', false),
	(162621741900362630, 2, 'process: sequential
task reply
Answer this: {ticket}
A short text
by Clerk
You are Clerk. You work for a shop.
Your goal: Do the Clerk''s work well
tools: refund, send_mail', false),
	(162621741900362630, 5, '{"inputs":["ticket"],"context":[]}', false),
	(162621741900362630, 7, 'model: scripted
settings: {}
tools: [["refund","Pay money back.",{"additionalProperties":false,"properties":{"order":{"type":"integer"},"amount":{"type":"number"}},"required":["order","amount"],"type":"object"}],["send_mail","Write to the customer.",{"additionalProperties":false,"properties":{"text":{"type":"string"}},"required":["text"],"type":"object"}]]
schema: null', false),
	(162621741900362630, 9, 'You are Clerk. You work for a shop.
Your goal: Do the Clerk''s work well', false),
	(162621741900362630, 10, 'Answer this: Parcel 2 is lost, so I want my money.

Expected output: A short text', false),
	(162621741900362630, 12, '{"model":"scripted","tools":[{"type":"function","function":{"name":"refund","description":"Pay money back.","parameters":{"additionalProperties":false,"properties":{"order":{"type":"integer"},"amount":{"type":"number"}},"required":["order","amount"],"type":"object"}}},{"type":"function","function":{"name":"send_mail","description":"Write to the customer.","parameters":{"additionalProperties":false,"properties":{"text":{"type":"string"}},"required":["text"],"type":"object"}}}],"messages":[{"role":"system","content":"9"},{"role":"user","content":"10"}]}', false),
	(162621741900362630, 13, 'http://127.0.0.1:35089/v1/chat/completions', false),
	(162621741900362630, 14, '{"choices":[{"index":0,"message":{"role":"assistant","content":null,"tool_calls":[{"id":"call_1_0","type":"function","function":{"name":"refund","arguments":"{\"order\":2,\"amount\":40}"}}]},"finish_reason":"tool_calls"}],"usage":{"prompt_tokens":39,"completion_tokens":1,"total_tokens":40}}', false),
	(162621741900362630, 15, '', false),
	(162621741900362630, 16, '{"calls":[["call_1_0","refund","{\"order\":2,\"amount\":40}"]]}', false),
	(162621741900362630, 18, '{"order":2,"amount":40}', false),
	(162621742455902042, 1, '{"ticket":"Parcel 3 travels slowly."}', false),
	(162621742455902042, 2, 'process: sequential
task reply
Answer this: {ticket}
A short text
by Clerk
You are Clerk. You work for a shop.
Your goal: Do the Clerk''s work well
tools: refund, send_mail', false),
	(162621742455902042, 5, '{"inputs":["ticket"],"context":[]}', false),
	(162621742455902042, 7, 'model: scripted
settings: {}
tools: [["refund","Pay money back.",{"additionalProperties":false,"properties":{"order":{"type":"integer"},"amount":{"type":"number"}},"required":["order","amount"],"type":"object"}],["send_mail","Write to the customer.",{"additionalProperties":false,"properties":{"text":{"type":"string"}},"required":["text"],"type":"object"}]]
schema: null', false),
	(162621742455902042, 9, 'You are Clerk. You work for a shop.
Your goal: Do the Clerk''s work well', false),
	(162621742455902042, 10, 'Answer this: Parcel 3 travels slowly.

Expected output: A short text', false),
	(162621742455902042, 12, '{"model":"scripted","tools":[{"type":"function","function":{"name":"refund","description":"Pay money back.","parameters":{"additionalProperties":false,"properties":{"order":{"type":"integer"},"amount":{"type":"number"}},"required":["order","amount"],"type":"object"}}},{"type":"function","function":{"name":"send_mail","description":"Write to the customer.","parameters":{"additionalProperties":false,"properties":{"text":{"type":"string"}},"required":["text"],"type":"object"}}}],"messages":[{"role":"system","content":"9"},{"role":"user","content":"10"}]}', false),
	(162621742455902042, 13, 'http://127.0.0.1:35089/v1/chat/completions', false),
	(162621742455902042, 14, '{"choices":[{"index":0,"message":{"role":"assistant","content":null,"tool_calls":[{"id":"call_1_0","type":"function","function":{"name":"send_mail","arguments":"{\"text\":\"word of 3\"}"}}]},"finish_reason":"tool_calls"}],"usage":{"prompt_tokens":36,"completion_tokens":1,"total_tokens":37}}', false),
	(162621742455902042, 15, '', false),
	(162621742455902042, 16, '{"calls":[["call_1_0","send_mail","{\"text\":\"word of 3\"}"]]}', false),
	(162621742455902042, 18, '{"text":"word of 3"}', false),
	(162621742455902042, 20, 'mailed word of 3', false),
	(162621742999364793, 1, '{"ticket":"Parcel 4 is wet."}', false),
	(162621752060173484, 1, '{"ticket":"Parcel 1 is late."}', false),
	(162621752060173484, 20, 'mailed word of 1', false),
	(162621752060173484, 2, 'process: sequential
task reply
Answer this: {ticket}
A short text
by Clerk
You are Clerk. You work for a shop.
Your goal: Do the Clerk''s work well
tools: refund, send_mail', false),
	(162621752060173484, 5, '{"inputs":["ticket"],"context":[]}', false),
	(162621752060173484, 7, 'model: scripted
settings: {}
tools: [["refund","Pay money back.",{"additionalProperties":false,"properties":{"order":{"type":"integer"},"amount":{"type":"number"}},"required":["order","amount"],"type":"object"}],["send_mail","Write to the customer.",{"additionalProperties":false,"properties":{"text":{"type":"string"}},"required":["text"],"type":"object"}]]
schema: null', false),
	(162621752060173484, 9, 'You are Clerk. You work for a shop.
Your goal: Do the Clerk''s work well', false),
	(162621752060173484, 10, 'Answer this: Parcel 1 is late.

Expected output: A short text', false),
	(162621752060173484, 12, '{"model":"scripted","tools":[{"type":"function","function":{"name":"refund","description":"Pay money back.","parameters":{"additionalProperties":false,"properties":{"order":{"type":"integer"},"amount":{"type":"number"}},"required":["order","amount"],"type":"object"}}},{"type":"function","function":{"name":"send_mail","description":"Write to the customer.","parameters":{"additionalProperties":false,"properties":{"text":{"type":"string"}},"required":["text"],"type":"object"}}}],"messages":[{"role":"system","content":"9"},{"role":"user","content":"10"}]}', false),
	(162621752060173484, 13, 'http://127.0.0.1:39223/v1/chat/completions', false),
	(162621752060173484, 14, '{"choices":[{"index":0,"message":{"role":"assistant","content":null,"tool_calls":[{"id":"call_1_0","type":"function","function":{"name":"send_mail","arguments":"{\"text\":\"word of 1\"}"}}]},"finish_reason":"tool_calls"}],"usage":{"prompt_tokens":34,"completion_tokens":1,"total_tokens":35}}', false),
	(162621752060173484, 15, '', false),
	(162621752060173484, 16, '{"calls":[["call_1_0","send_mail","{\"text\":\"word of 1\"}"]]}', false),
	(162621752060173484, 18, '{"text":"word of 1"}', false),
	(162621753274011114, 2, 'process: sequential
task reply
Answer this: {ticket}
A short text
by Clerk
You are Clerk. You work for a shop.
Your goal: Do the Clerk''s work well
tools: refund, send_mail', false),
	(162621753274011114, 5, '{"inputs":["ticket"],"context":[]}', false),
	(162621753274011114, 7, 'model: scripted
settings: {}
tools: [["refund","Pay money back.",{"additionalProperties":false,"properties":{"order":{"type":"integer"},"amount":{"type":"number"}},"required":["order","amount"],"type":"object"}],["send_mail","Write to the customer.",{"additionalProperties":false,"properties":{"text":{"type":"string"}},"required":["text"],"type":"object"}]]
schema: null', false),
	(162621753274011114, 9, 'You are Clerk. You work for a shop.
Your goal: Do the Clerk''s work well', false),
	(162621753274011114, 10, 'Answer this: Parcel 2 is lost, so I want my money.

Expected output: A short text', false),
	(162621753274011114, 12, '{"model":"scripted","tools":[{"type":"function","function":{"name":"refund","description":"Pay money back.","parameters":{"additionalProperties":false,"properties":{"order":{"type":"integer"},"amount":{"type":"number"}},"required":["order","amount"],"type":"object"}}},{"type":"function","function":{"name":"send_mail","description":"Write to the customer.","parameters":{"additionalProperties":false,"properties":{"text":{"type":"string"}},"required":["text"],"type":"object"}}}],"messages":[{"role":"system","content":"9"},{"role":"user","content":"10"}]}', false),
	(162621753274011114, 13, 'http://127.0.0.1:39223/v1/chat/completions', false),
	(162621753274011114, 14, '{"choices":[{"index":0,"message":{"role":"assistant","content":null,"tool_calls":[{"id":"call_1_0","type":"function","function":{"name":"refund","arguments":"{\"order\":2,\"amount\":40}"}}]},"finish_reason":"tool_calls"}],"usage":{"prompt_tokens":39,"completion_tokens":1,"total_tokens":40}}', false),
	(162621753274011114, 15, '', false),
	(162621753274011114, 16, '{"calls":[["call_1_0","refund","{\"order\":2,\"amount\":40}"]]}', false),
	(162621753274011114, 18, '{"order":2,"amount":40}', false),
	(162621753797920308, 1, '{"ticket":"Parcel 3 travels slowly."}', false),
	(162621752060173484, 23, ',{"role":"assistant","content":"","tool_calls":[{"id":"call_1_0","type":"function","function":{"name":"send_mail","arguments":"{\"text\":\"word of 1\"}"}}]},{"role":"tool","content":"mailed word of 1","tool_call_id":"call_1_0"}]}', false),
	(162621752060173484, 24, '{"choices":[{"index":0,"message":{"role":"assistant","content":"Served. [mailed word of 1]"},"finish_reason":"stop"}],"usage":{"prompt_tokens":38,"completion_tokens":6,"total_tokens":44}}', false),
	(162621752060173484, 25, 'Served. [mailed word of 1]', false),
	(162621752060173484, 26, '{"report":{"raw":"Served. [mailed word of 1]","value":null,"tasks":{"reply":"Served. [mailed word of 1]"},"skipped":[],"token_usage":{"total_tokens":79,"prompt_tokens":72,"cached_prompt_tokens":0,"completion_tokens":7,"reasoning_tokens":0,"successful_requests":2}},"typed":{"$type":"clearcrew._crew.outputs:CrewOutput","value":{"raw":"Served. [mailed word of 1]","pydantic":null,"json_dict":null,"items":null,"tasks_output":[{"$type":"clearcrew._crew.outputs:TaskOutput","value":{"raw":"Served. [mailed word of 1]","pydantic":null,"json_dict":null,"items":null,"name":"reply","description":"Answer this: Parcel 1 is late.","expected_output":"A short text","agent":"Clerk","messages":[]}}],"token_usage":{"$type":"clearcrew._values:UsageMetrics","value":{"total_tokens":79,"prompt_tokens":72,"cached_prompt_tokens":0,"completion_tokens":7,"reasoning_tokens":0,"successful_requests":2}},"run_id":"1d113e03b0f4fe92a962b7716e9ead38","status":"ok","findings":[],"skipped":[],"answered_by":["reply"]}},"values":["Served. [mailed word of 1]"]}', false),
	(162621753274011114, 1, '{"ticket":"Parcel 2 is lost, so I want my money."}', false),
	(162621753797920308, 2, 'process: sequential
task reply
Answer this: {ticket}
A short text
by Clerk
You are Clerk. You work for a shop.
Your goal: Do the Clerk''s work well
tools: refund, send_mail', false),
	(162621753797920308, 5, '{"inputs":["ticket"],"context":[]}', false),
	(162621753797920308, 7, 'model: scripted
settings: {}
tools: [["refund","Pay money back.",{"additionalProperties":false,"properties":{"order":{"type":"integer"},"amount":{"type":"number"}},"required":["order","amount"],"type":"object"}],["send_mail","Write to the customer.",{"additionalProperties":false,"properties":{"text":{"type":"string"}},"required":["text"],"type":"object"}]]
schema: null', false),
	(162621753797920308, 9, 'You are Clerk. You work for a shop.
Your goal: Do the Clerk''s work well', false),
	(162621753797920308, 10, 'Answer this: Parcel 3 travels slowly.

Expected output: A short text', false),
	(162621753797920308, 12, '{"model":"scripted","tools":[{"type":"function","function":{"name":"refund","description":"Pay money back.","parameters":{"additionalProperties":false,"properties":{"order":{"type":"integer"},"amount":{"type":"number"}},"required":["order","amount"],"type":"object"}}},{"type":"function","function":{"name":"send_mail","description":"Write to the customer.","parameters":{"additionalProperties":false,"properties":{"text":{"type":"string"}},"required":["text"],"type":"object"}}}],"messages":[{"role":"system","content":"9"},{"role":"user","content":"10"}]}', false),
	(162621753797920308, 13, 'http://127.0.0.1:39223/v1/chat/completions', false),
	(162621753797920308, 14, '{"choices":[{"index":0,"message":{"role":"assistant","content":null,"tool_calls":[{"id":"call_1_0","type":"function","function":{"name":"send_mail","arguments":"{\"text\":\"word of 3\"}"}}]},"finish_reason":"tool_calls"}],"usage":{"prompt_tokens":36,"completion_tokens":1,"total_tokens":37}}', false),
	(162621753797920308, 15, '', false),
	(162621753797920308, 16, '{"calls":[["call_1_0","send_mail","{\"text\":\"word of 3\"}"]]}', false),
	(162621753797920308, 18, '{"text":"word of 3"}', false),
	(162621753797920308, 20, 'mailed word of 3', false),
	(162621753797920308, 23, ',{"role":"assistant","content":"","tool_calls":[{"id":"call_1_0","type":"function","function":{"name":"send_mail","arguments":"{\"text\":\"word of 3\"}"}}]},{"role":"tool","content":"mailed word of 3","tool_call_id":"call_1_0"}]}', false),
	(162621754345410252, 1, '{"ticket":"Parcel 4 is wet."}', false);


INSERT INTO _tickets VALUES
	(162621742455902042, 'aa6e20af5037a40c44172e493d9a4df8', 'counter', '1f50708d', 1798772044.7748592, 1798772044.7748592, 0, 1, 0),
	(162621742999364793, 'ba331041e39e2c546b931e5c0aa28adb', 'counter', '3d0cce27', 1798772044.9017055, 1798772044.9017055, 0, 0, 0),
	(162621753797920308, 'ce1c65da0c3d85c899a012c6b30756b8', 'upgrade.programs:nameless_crew', 'cbd32797', 1798772047.4783294, 1798772047.4783294, 0, 1, 0),
	(162621754345410252, '5de35960ca373c80d3e80a9e67d13616', 'upgrade.programs:nameless_crew', '8648e479', 1798772047.60699, 1798772047.60699, 0, 0, 0);


SELECT pg_catalog.setval('_memories_id_seq', 2, true);


ALTER TABLE ONLY _attempts
    ADD CONSTRAINT _attempts_pkey PRIMARY KEY (run, n);


ALTER TABLE ONLY _bookings
    ADD CONSTRAINT _bookings_pkey PRIMARY KEY (gate, id);


ALTER TABLE ONLY _findings
    ADD CONSTRAINT _findings_pkey PRIMARY KEY (run, n);


ALTER TABLE ONLY _memories
    ADD CONSTRAINT _memories_pkey PRIMARY KEY (id);


ALTER TABLE ONLY _memories
    ADD CONSTRAINT _memories_scope_key_crew_key_key_key UNIQUE (scope_key, crew_key, key);


ALTER TABLE ONLY _messages
    ADD CONSTRAINT _messages_pkey PRIMARY KEY (run, conversation, "position");


ALTER TABLE ONLY _runs
    ADD CONSTRAINT _runs_pkey PRIMARY KEY (run);


ALTER TABLE ONLY _runs
    ADD CONSTRAINT _runs_run_id_key UNIQUE (run_id);


ALTER TABLE ONLY _spans
    ADD CONSTRAINT _spans_pkey PRIMARY KEY (run, n);


ALTER TABLE ONLY _texts
    ADD CONSTRAINT _texts_pkey PRIMARY KEY (run, n);


ALTER TABLE ONLY _tickets
    ADD CONSTRAINT _tickets_pkey PRIMARY KEY (run);


CREATE INDEX _passages_by_owner ON _passages USING btree (owner);


ALTER TABLE ONLY _passages
    ADD CONSTRAINT _passages_owner_fkey FOREIGN KEY (owner) REFERENCES _memories(id) ON DELETE CASCADE;
