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
	(162622325664114121, 10, 5, 1, 1798772183.8238637, 'ok', 24.527311325073242, NULL, 'scripted', 12, 200, NULL, 0, 11, '07e3080164fdaa5f', 14, NULL, 139, 14, 0, 0, 0.000195),
	(162622325664114121, 17, 15, 1, 1798772183.8487425, 'ok', 10.734796524047852, NULL, 'scripted', 12, 200, 10, 662, 18, 'e5c5691428279139', 20, NULL, 195, 14, 0, 0, 0.000251),
	(162622325664114121, 29, 24, 1, 1798772183.860034, 'ok', 8.948087692260742, NULL, 'scripted', 31, 200, NULL, 0, 30, '6ab7ae76eb7be43d', 32, NULL, 41, 4, 0, 0, 5.7e-05),
	(162622325664114121, 38, 35, 1, 1798772183.8694546, 'ok', 10.006427764892578, NULL, 'scripted', 12, 200, 17, 959, 39, '9d14c460101b7d47', 41, NULL, 237, 17, 0, 0, 0.000305),
	(162622325664114121, 49, 45, 1, 1798772183.8800097, 'ok', 15.714645385742188, NULL, 'scripted', 51, 200, NULL, 0, 50, '7faf292ae6b8de2b', 60, NULL, 56, 2, 0, 0, 6.4e-05),
	(162622325664114121, 57, 53, 1, 1798772183.880221, 'ok', 15.929222106933594, NULL, 'scripted', 59, 200, NULL, 0, 58, 'e211daf253822167', 62, NULL, 57, 5, 0, 0, 7.7e-05),
	(162622325664114121, 67, 65, 1, 1798772183.9051428, 'ok', 9.723186492919922, NULL, 'scripted', 12, 200, 38, 1209, 68, '8880c5a5d7400c82', 70, NULL, 295, 22, 0, 0, 0.000383),
	(162622325664114121, 76, 74, 1, 1798772183.9153686, 'ok', 10.852813720703125, NULL, 'scripted', 51, 200, 49, 321, 77, '47006ae6e82b4e4b', 78, NULL, 93, 10, 0, 0, 0.000133),
	(162622325664114121, 83, 81, 1, 1798772183.9269683, 'ok', 10.648488998413086, NULL, 'scripted', 12, 200, 67, 1527, 84, '69db47bc7c39bbd6', 86, NULL, 352, 20, 0, 0, 0.000432),
	(162622325664114121, 96, 92, 1, 1798772183.9380221, 'ok', 11.468887329101562, NULL, 'scripted', 12, 200, NULL, 0, 97, '48bad84dd551a478', 99, NULL, 62, 12, 0, 0, 0.00011),
	(162622326317372144, 11, 6, 1, 1798772183.9755704, 'ok', 11.814594268798828, NULL, 'scripted', 13, 200, NULL, 0, 12, '501fe1ee4d8795d9', 15, NULL, 46, 1, 0, 0, 5e-05),
	(162622326317372144, 25, 20, 1, 1798772183.9878983, 'ok', 8.752822875976562, NULL, 'scripted', 27, 200, NULL, 0, 26, '5016f98d1ae3ceb9', 28, NULL, 62, 6, 0, 0, 8.6e-05),
	(162622326317372144, 33, 31, 1, 1798772183.9969575, 'ok', 11.454105377197266, NULL, 'scripted', 13, 200, 11, 983, 34, '1490165bf11713b8', 36, NULL, 70, 1, 0, 0, 7.4e-05),
	(162622326317372144, 45, 40, 1, 1798772184.0089135, 'ok', 7.872343063354492, NULL, 'scripted', 47, 200, NULL, 0, 46, '97a47784a195d5c8', 48, NULL, 67, 1, 0, 0, 7.1e-05),
	(162622326317372144, 52, 50, 1, 1798772184.0170033, 'ok', 4.137277603149414, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	(162622326317372144, 55, 54, 1, 1798772184.027339, 'ok', 4.711627960205078, NULL, 'scripted', 47, 200, 45, 580, 56, '56c780f8893d1066', 57, NULL, 74, 4, 0, 0, 9e-05),
	(162622326317372144, 61, 59, 1, 1798772184.032428, 'ok', 12.062311172485352, NULL, 'scripted', 13, 200, 33, 1348, 62, '1f25e29f105b6018', 63, NULL, 81, 1, 0, 0, 8.5e-05),
	(162622326317372144, 68, 66, 1, 1798772184.0449398, 'ok', 7.1735382080078125, NULL, 'scripted', 13, 200, 61, 1699, 69, '0fc028fafb9d2935', 71, NULL, 99, 1, 0, 0, 0.000103),
	(162622326317372144, 77, 76, 1, 1798772184.0525033, 'ok', 7.900476455688477, NULL, 'scripted', 13, 200, 68, 2068, 78, '5f7929f8d0b4ac7e', 80, NULL, 127, 1, 0, 0, 0.000131),
	(162622326317372144, 87, 84, 1, 1798772184.0607877, 'ok', 4.863977432250977, NULL, 'scripted', 27, 200, NULL, 0, 88, 'a06812db5a585380', 89, NULL, 74, 5, 0, 0, 9.4e-05),
	(162622326317372144, 93, 91, 1, 1798772184.0659711, 'ok', 10.01429557800293, NULL, 'scripted', 13, 200, 77, 2454, 94, '699d6ddb229c1e7e', 95, NULL, 140, 10, 0, 0, 0.00018),
	(162622326885148996, 12, 7, 1, 1798772184.1165502, 'ok', 14.981746673583984, NULL, 'scripted', 14, 200, NULL, 0, 13, '273396beb2a07d5b', 16, NULL, 101, 21, 0, 0, 0.000185),
	(162622326885148996, 20, 17, 1, 1798772184.1321712, 'ok', 8.125782012939453, NULL, 'scripted', 14, 200, NULL, 0, 21, '1ee7a1a6783ebbea', 23, NULL, 93, 12, 0, 0, 0.000141),
	(162622326885148996, 29, 26, 1, 1798772184.140772, 'ok', 7.511377334594727, NULL, 'scripted', 14, 200, NULL, 0, 30, 'f9c4843f634ded8d', 32, NULL, 80, 12, 0, 0, 0.000128),
	(162622326885148996, 38, 36, 1, 1798772184.1487668, 'ok', 6.876230239868164, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	(162622327147836175, 11, 6, 1, 1798772184.1753764, 'ok', 8.74471664428711, NULL, 'scripted', 13, 200, NULL, 0, 12, 'd37777a135a3f5f1', 14, NULL, 41, 2, 0, 0, 4.9e-05),
	(162622327147836175, 18, 16, 1, 1798772184.184247, 'ok', 19.700050354003906, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	(162622327147836175, 22, 20, 1, 1798772184.206999, 'ok', 4.860401153564453, NULL, 'scripted', 13, 200, 11, 255, 23, '3a52397ac232a94f', 24, NULL, 63, 1, 0, 0, 6.7e-05),
	(162622327147836175, 28, 26, 1, 1798772184.2119796, 'ok', 7.019758224487305, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	(162622327147836175, 35, 31, 1, 1798772184.2213988, 'ok', 5.071401596069336, NULL, 'scripted', 13, 200, NULL, 0, 36, '61a58727dfb7090f', 37, NULL, 38, 11, 0, 0, 8.2e-05),
	(162622327147836175, 41, 39, 1, 1798772184.2269137, 'ok', 5.585432052612305, NULL, 'scripted', 13, 200, 22, 405, 42, 'ffa56eb4eef9c953', 43, NULL, 84, 6, 0, 0, 0.000108),
	(162622327147836175, 47, 45, 1, 1798772184.2326674, 'ok', 6.266593933105469, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	(162622327147836175, 53, 50, 1, 1798772184.2404928, 'ok', 6.9713592529296875, NULL, 'scripted', 13, 200, NULL, 0, 54, 'ed5ef827aa8f08db', 55, NULL, 43, 9, 0, 0, 7.9e-05),
	(162622327503412089, 14, 9, 1, 1798772184.2629166, 'ok', 7.920265197753906, NULL, 'scripted', 16, 200, NULL, 0, 15, '22d9a25bbca5d948', 17, NULL, 32, 2, 0, 0, 4e-05),
	(162622327503412089, 22, 19, 1, 1798772184.2753496, 'ok', 19.019365310668945, NULL, 'scripted', 24, 200, NULL, 0, 23, '5efee82ddf6f3d16', 25, NULL, 4, 2, 0, 0, 1.2e-05),
	(162622327503412089, 31, 27, 1, 1798772184.3008509, 'ok', 3.4346580505371094, NULL, 'scripted', 24, 200, NULL, 0, 32, 'f02526333f6ee4f4', 33, NULL, 19, 4, 0, 0, 3.5e-05),
	(162622327503412089, 39, 35, 1, 1798772184.307435, 'ok', 3.5543441772460938, NULL, 'scripted', 24, 200, NULL, 0, 40, 'a5c288be8ab1cafe', 41, NULL, 18, 7, 0, 0, 4.6e-05),
	(162622327503412089, 44, 43, 1, 1798772184.3163218, 'ok', 7.146120071411133, NULL, 'scripted', 24, 200, 31, 387, 2, 'f02526333f6ee4f4', 33, NULL, 19, 4, 0, 0, 3.5e-05),
	(162622327503412089, 49, 45, 1, 1798772184.3255658, 'ok', 7.9936981201171875, NULL, 'scripted', 24, 200, NULL, 0, 50, 'c36aaff9b0958cc2', 51, NULL, 22, 2, 0, 0, 3e-05),
	(162622327503412089, 54, 52, 1, 1798772184.33386, 'ok', 4.400968551635742, NULL, 'scripted', 24, 200, 49, 186, 55, '8a12c64e8308ff02', 56, NULL, 45, 4, 0, 0, 6.1e-05),
	(162622327503412089, 61, 58, 1, 1798772184.3461792, 'ok', 3.6890506744384766, NULL, 'scripted', 63, 200, NULL, 0, 62, 'bc17740376aa228e', 64, NULL, 18, 4, 0, 0, 3.4e-05),
	(162622327503412089, 73, 69, 1, 1798772184.3604076, 'ok', 5.406856536865234, NULL, 'scripted', 75, 200, NULL, 0, 74, 'd3f5291001bf7b6c', 76, NULL, 42, 3, 0, 0, 5.4e-05),
	(162622327503412089, 84, 80, 1, 1798772184.3661606, 'ok', 3.4694671630859375, NULL, 'scripted', 86, 200, NULL, 0, 85, 'fd98f60022e89dc1', 87, NULL, 48, 5, 0, 0, 6.8e-05),
	(162622327503412089, 95, 91, 1, 1798772184.3699667, 'ok', 8.270740509033203, NULL, 'scripted', 97, 200, NULL, 0, 96, '7ccfad6ea1b7a5f1', 98, NULL, 73, 11, 0, 0, 0.000117),
	(162622328072026895, 11, 6, 1, 1798772184.3936436, 'ok', 7.540464401245117, NULL, 'scripted', 13, 200, NULL, 0, 12, '1b59a7af43ac922d', 15, NULL, 41, 1, 0, 0, 4.5e-05),
	(162622328072026895, 20, 18, 1, 1798772184.4014592, 'tool-error', 6.779193878173828, 'Error: ConnectionError: the courier does not answer', NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	(162622328072026895, 28, 23, 1, 1798772184.4017901, 'ok', 8.111238479614258, NULL, 'scripted', 30, 200, NULL, 0, 29, '3ae63be55410aabe', 33, NULL, 62, 6, 0, 0, 8.6e-05),
	(162622328072026895, 40, 37, 1, 1798772184.412266, 'ok', 11.218070983886719, NULL, 'scripted', 13, 200, 11, 1105, 41, '1659a7a0cf01a481', 42, NULL, 78, 6, 0, 0, 0.000102),
	(162622328255192609, 11, 6, 1, 1798772184.4346745, 'ok', 3.253459930419922, NULL, 'scripted', 13, 200, NULL, 0, 12, 'ce45c8c9f6e88729', 14, NULL, 32, 3, 0, 0, 4.4e-05),
	(162622328255192609, 23, 18, 1, 1798772184.4382813, 'ok', 3.076314926147461, NULL, 'scripted', 25, 200, NULL, 0, 24, '6e123ae9ae04b8f3', 26, NULL, 53, 1, 0, 0, 5.7e-05),
	(162622328255192609, 31, 29, 1, 1798772184.4415452, 'ok', 1.6732215881347656, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	(162622328255192609, 34, 33, 1, 1798772184.4445517, 'ok', 1.9671916961669922, NULL, 'scripted', 25, 200, 23, 531, 35, '85d7eca068071ec6', 36, NULL, 58, 6, 0, 0, 8.2e-05),
	(162622328339580812, 19, 14, 1, 1798772184.4557514, 'ok', 3.793954849243164, NULL, 'scripted', 21, 200, NULL, 0, 20, 'cae4106c94a2ad5b', 22, NULL, 44, 1, 0, 0, 4.8e-05),
	(162622328339580812, 29, 28, 1, 1798772184.4615357, 'ok', 2.6092529296875, NULL, 'scripted', 21, 200, 19, 493, 30, '6e16c0fd6aebcab9', 31, NULL, 49, 8, 0, 0, 8.1e-05),
	(162622328426125706, 11, 6, 1, 1798772184.4757102, 'ok', 4.131317138671875, NULL, 'scripted', 13, 200, NULL, 0, 12, 'ae9853f50e0eabda', 14, NULL, 41, 1, 0, 0, 4.5e-05),
	(162622328426125706, 19, 17, 1, 1798772184.4800255, 'ok', 3.4530162811279297, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	(162622328426125706, 22, 21, 1, 1798772184.4910626, 'bad-request', 5.388975143432617, 'HTTP 400: the model is away', 'scripted', 13, 400, 11, 476, 23, '575b425c0df937fc', 24, NULL, NULL, NULL, NULL, NULL, NULL),
	(162622328569974971, 11, 6, 1, 1798772184.5100808, 'ok', 5.979299545288086, NULL, 'scripted', 13, 200, NULL, 0, 12, '3d41aef7be873bed', 14, NULL, 41, 1, 0, 0, 4.5e-05),
	(162622328569974971, 19, 17, 1, 1798772184.516256, 'ok', 1.6689300537109375, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	(162622328569974971, 22, 21, 1, 1798772184.5242224, 'ok', 7.133245468139648, NULL, 'scripted', 13, 200, 11, 920, 23, 'ac502454f91103cc', 24, NULL, 48, 1, 0, 0, 5.2e-05),
	(162622328569974971, 30, 28, 1, 1798772184.5317643, 'ok', 7.323026657104492, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	(162622328569974971, 53, 42, 1, 1798772184.5637991, 'ok', 5.244255065917969, NULL, 'scripted', 55, 200, NULL, 0, 54, 'b56a64403bd23411', 56, NULL, 67, 1, 0, 0, 7.1e-05),
	(162622328864361201, 11, 6, 1, 1798772184.5802453, 'ok', 7.407188415527344, NULL, 'scripted', 13, 200, NULL, 0, 12, '3d41aef7be873bed', 14, NULL, 41, 1, 0, 0, 4.5e-05),
	(162622328864361201, 19, 17, 1, 1798772184.5878475, 'ok', 1.7995834350585938, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	(162622328864361201, 22, 21, 1, 1798772184.5911222, 'ok', 3.874063491821289, NULL, 'scripted', 13, 200, 11, 920, 23, 'ac502454f91103cc', 24, NULL, 48, 1, 0, 0, 5.2e-05),
	(162622328864361201, 30, 28, 1, 1798772184.595331, 'ok', 3.4210681915283203, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	(162622329024434019, 10, 5, 1, 1798772184.6203008, 'ok', 20.094633102416992, NULL, 'scripted', 12, 200, NULL, 0, 11, '07e3080164fdaa5f', 14, NULL, 139, 14, 0, 0, 0.000195),
	(162622329024434019, 23, 18, 1, 1798772184.640795, 'ok', 7.202386856079102, NULL, 'scripted', 25, 200, NULL, 0, 24, '6ab7ae76eb7be43d', 26, NULL, 41, 4, 0, 0, 5.7e-05),
	(162622329024434019, 32, 29, 1, 1798772184.6483846, 'ok', 12.331485748291016, NULL, 'scripted', 12, 200, 10, 662, 33, 'aa01df08fa168d37', 35, NULL, 181, 15, 0, 0, 0.000241),
	(162622329024434019, 43, 39, 1, 1798772184.6611009, 'ok', 5.1631927490234375, NULL, 'scripted', 45, 200, NULL, 0, 44, '7faf292ae6b8de2b', 46, NULL, 56, 2, 0, 0, 6.4e-05),
	(162622329024434019, 51, 49, 1, 1798772184.6668012, 'ok', 7.899284362792969, NULL, 'scripted', 12, 200, 32, 912, 52, 'af722db40570d5a4', 54, NULL, 223, 14, 0, 0, 0.000279),
	(162622329024434019, 63, 58, 1, 1798772184.6752746, 'ok', 13.016223907470703, NULL, 'scripted', 65, 200, NULL, 0, 64, 'fc49ac219f5af6aa', 67, NULL, 68, 1, 0, 0, 7.2e-05),
	(162622329024434019, 77, 72, 1, 1798772184.6888607, 'ok', 16.129255294799805, NULL, 'scripted', 79, 200, NULL, 0, 78, 'c65dc219e8745874', 80, NULL, 68, 1, 0, 0, 7.2e-05),
	(162622329024434019, 84, 82, 1, 1798772184.7051618, 'ok', 14.081954956054688, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	(162622329024434019, 87, 86, 1, 1798772184.7273598, 'ok', 4.464387893676758, NULL, 'scripted', 79, 200, 77, 1032, 88, 'f3f58f6b09222f66', 89, NULL, 74, 1, 0, 0, 7.8e-05),
	(162622329024434019, 95, 93, 1, 1798772184.7321303, 'ok', 6.749629974365234, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	(162622329570023636, 11, 6, 1, 1798772184.7594554, 'ok', 5.175352096557617, NULL, 'scripted', 13, 200, NULL, 0, 12, 'd37777a135a3f5f1', 14, NULL, 41, 1, 0, 0, 4.5e-05),
	(162622329570023636, 31, 24, 1, 1798772184.804522, 'ok', 8.352041244506836, NULL, 'scripted', 33, 200, NULL, 0, 32, '4a11c91c384a806f', 34, NULL, 59, 4, 0, 0, 7.5e-05),
	(162622329928057215, 8, 4, 1, 1798772184.8409035, 'ok', 7.677793502807617, NULL, 'scripted', 10, 200, NULL, 0, 9, '5efee82ddf6f3d16', 11, NULL, 4, 2, 0, 0, 1.2e-05),
	(162622329928057215, 17, 13, 1, 1798772184.8550522, 'ok', 7.279157638549805, NULL, 'scripted', 10, 200, NULL, 0, 18, 'f02526333f6ee4f4', 19, NULL, 19, 4, 0, 0, 3.5e-05),
	(162622329928057215, 25, 21, 1, 1798772184.8720272, 'ok', 9.527206420898438, NULL, 'scripted', 10, 200, NULL, 0, 26, 'a5c288be8ab1cafe', 27, NULL, 18, 7, 0, 0, 4.6e-05),
	(162622329928057215, 30, 29, 1, 1798772184.8837306, 'ok', 4.12750244140625, NULL, 'scripted', 10, 200, 17, 387, 2, 'f02526333f6ee4f4', 19, NULL, 19, 4, 0, 0, 3.5e-05),
	(162622329928057215, 35, 31, 1, 1798772184.8910868, 'ok', 8.004903793334961, NULL, 'scripted', 10, 200, NULL, 0, 36, 'c36aaff9b0958cc2', 37, NULL, 22, 2, 0, 0, 3e-05),
	(162622329928057215, 40, 38, 1, 1798772184.8993545, 'ok', 7.743358612060547, NULL, 'scripted', 10, 200, 35, 186, 41, '8a12c64e8308ff02', 42, NULL, 45, 4, 0, 0, 6.1e-05),
	(162622329928057215, 47, 44, 1, 1798772184.9120133, 'ok', 10.559320449829102, NULL, 'scripted', 49, 200, NULL, 0, 48, 'bc17740376aa228e', 50, NULL, 18, 4, 0, 0, 3.4e-05),
	(162622329928057215, 60, 55, 1, 1798772184.9296956, 'ok', 6.077289581298828, NULL, 'scripted', 62, 200, NULL, 0, 61, '3d41aef7be873bed', 63, NULL, 41, 1, 0, 0, 4.5e-05),
	(162622329928057215, 67, 65, 1, 1798772184.935967, 'ok', 3.953218460083008, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	(162622329928057215, 70, 69, 1, 1798772184.9422228, 'ok', 4.348278045654297, NULL, 'scripted', 62, 200, 60, 920, 71, 'ac502454f91103cc', 72, NULL, 48, 1, 0, 0, 5.2e-05),
	(162622329928057215, 78, 76, 1, 1798772184.9470067, 'ok', 4.204988479614258, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	(162622330506113923, 11, 6, 1, 1798772184.9732084, 'ok', 11.73090934753418, NULL, 'scripted', 13, 200, NULL, 0, 12, 'ce45c8c9f6e88729', 14, NULL, 32, 3, 0, 0, 4.4e-05),
	(162622330506113923, 23, 18, 1, 1798772184.9855292, 'ok', 7.576227188110352, NULL, 'scripted', 25, 200, NULL, 0, 24, '6e123ae9ae04b8f3', 26, NULL, 53, 1, 0, 0, 5.7e-05),
	(162622330506113923, 31, 29, 1, 1798772184.993427, 'ok', 2.9523372650146484, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	(162622330506113923, 34, 33, 1, 1798772185.0013113, 'ok', 8.418798446655273, NULL, 'scripted', 25, 200, 23, 531, 35, '85d7eca068071ec6', 36, NULL, 58, 2, 0, 0, 6.6e-05),
	(162622330769066054, 19, 14, 1, 1798772185.0446804, 'ok', 12.746810913085938, NULL, 'scripted', 21, 200, NULL, 0, 20, 'cae4106c94a2ad5b', 22, NULL, 44, 1, 0, 0, 4.8e-05),
	(162622339973748744, 11, 6, 1, 1798772187.260341, 'ok', 21.359682083129883, NULL, 'scripted', 13, 200, NULL, 0, 12, '84f957d13c0c84df', 14, NULL, 41, 1, 0, 0, 4.5e-05),
	(162622339973748744, 19, 17, 1, 1798772187.2819538, 'ok', 10.608911514282227, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	(162622339973748744, 22, 21, 1, 1798772187.2960906, 'ok', 19.823789596557617, NULL, 'scripted', 13, 200, 11, 673, 23, 'f66ce2c94a138f6d', 24, NULL, 48, 1, 0, 0, 5.2e-05),
	(162622339973748744, 27, 26, 1, 1798772187.3161774, 'running', NULL, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	(162622346812432536, 11, 6, 1, 1798772188.8787298, 'ok', 20.451784133911133, NULL, 'scripted', 13, 200, NULL, 0, 12, 'ae9853f50e0eabda', 14, NULL, 41, 1, 0, 0, 4.5e-05),
	(162622346812432536, 19, 17, 1, 1798772188.8994455, 'ok', 5.0201416015625, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	(162622346812432536, 22, 21, 1, 1798772188.911131, 'running', NULL, NULL, 'scripted', 13, NULL, 11, 476, 23, '575b425c0df937fc', NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	(162622347193596105, 11, 6, 1, 1798772188.9520788, 'ok', 16.063928604125977, NULL, 'scripted', 13, 200, NULL, 0, 12, 'd37777a135a3f5f1', 14, NULL, 41, 7, 0, 0, 6.9e-05),
	(162622347312184112, 11, 6, 1, 1798772188.9794016, 'ok', 9.897947311401367, NULL, 'scripted', 13, 200, NULL, 0, 12, 'e46d99eb1b53fa9b', 14, NULL, 42, 1, 0, 0, 4.6e-05),
	(162622347312184112, 19, 17, 1, 1798772188.9895267, 'ok', 4.266262054443359, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	(162622347312184112, 22, 21, 1, 1798772188.9964685, 'ok', 7.971763610839844, NULL, 'scripted', 13, 200, 11, 914, 23, '4f796ec8514fd41d', 24, NULL, 49, 1, 0, 0, 5.3e-05),
	(162622347312184112, 30, 28, 1, 1798772189.004852, 'ok', 6.941318511962891, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	(162622347543109015, 8, 6, 1, 1798772189.0351806, 'ok', 2.021312713623047, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	(162622347543109015, 11, 10, 1, 1798772189.039497, 'ok', 16.38197898864746, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	(162622347543109015, 18, 13, 1, 1798772189.0586758, 'ok', 6.527900695800781, NULL, 'scripted', 20, 200, NULL, 0, 19, '57540a5a1236ecef', 22, NULL, 120, 16, 0, 0, 0.000184),
	(162622347543109015, 24, 23, 1, 1798772189.0668173, 'ok', 6.153106689453125, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	(162622347786374737, 8, 6, 1, 1798772189.0939467, 'ok', 6.952524185180664, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	(162622347786374737, 11, 10, 1, 1798772189.1030843, 'ok', 5.675077438354492, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	(162622347786374737, 18, 13, 1, 1798772189.1111224, 'ok', 5.182027816772461, NULL, 'scripted', 20, 200, NULL, 0, 19, '40120d75b140b782', 22, NULL, 151, 1, 0, 0, 0.000155),
	(162622347786374737, 29, 27, 1, 1798772189.1166303, 'ok', 2.644777297973633, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	(162622347786374737, 31, 30, 1, 1798772189.1205156, 'ok', 10.264396667480469, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	(162622347786374737, 37, 32, 1, 1798772189.1335654, 'ok', 4.186153411865234, NULL, 'scripted', 39, 200, NULL, 0, 38, '86b2d53a9f7de20d', 40, NULL, 172, 1, 0, 0, 0.000176),
	(162622348015754381, 20, 15, 1, 1798772189.1660786, 'ok', 5.249261856079102, NULL, 'scripted', 22, 200, NULL, 0, 21, 'd3f5291001bf7b6c', 23, NULL, 42, 3, 0, 0, 5.4e-05),
	(162622348015754381, 31, 27, 1, 1798772189.171658, 'ok', 9.2010498046875, NULL, 'scripted', 33, 200, NULL, 0, 32, 'fd98f60022e89dc1', 34, NULL, 48, 5, 0, 0, 6.8e-05),
	(162622348015754381, 42, 38, 1, 1798772189.1811986, 'ok', 7.769107818603516, NULL, 'scripted', 44, 200, NULL, 0, 43, '7ccfad6ea1b7a5f1', 45, NULL, 73, 11, 0, 0, 0.000117),
	(162622348015754381, 11, 9, 1, 1798772189.1517248, 'ok', 37.98222541809082, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	(162622348015754381, 53, 51, 1, 1798772189.1934705, 'ok', 1.7006397247314453, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	(162622348015754381, 60, 58, 1, 1798772189.2001975, 'ok', 3.088235855102539, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	(162622348015754381, 72, 69, 1, 1798772189.2161593, 'ok', 2.811908721923828, NULL, 'scripted', 74, 200, NULL, 0, 73, '4eb336f3108014cc', 75, NULL, 4, 2, 0, 0, 1.2e-05),
	(162622348015754381, 68, 66, 1, 1798772189.2067826, 'ok', 20.307302474975586, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	(162622348015754381, 82, 80, 1, 1798772189.2306855, 'ok', 3.482341766357422, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	(162622348015754381, 92, 89, 1, 1798772189.240437, 'ok', 5.6819915771484375, NULL, 'scripted', 94, 200, NULL, 0, 93, '5212dd69e3089866', 95, NULL, 4, 2, 0, 0, 1.2e-05),
	(162622348015754381, 88, 86, 1, 1798772189.2370355, 'ok', 11.783599853515625, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	(162622348015754381, 100, 99, 1, 1798772189.2592268, 'ok', 4.431724548339844, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	(162622348015754381, 106, 105, 1, 1798772189.2654445, 'ok', 2.607107162475586, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	(162622348578327875, 16, 12, 1, 1798772189.2909737, 'ok', 5.106687545776367, NULL, 'scripted', 18, 200, NULL, 0, 17, 'ce0eee94ce318e5e', 19, NULL, 27, 4, 0, 0, 4.3e-05),
	(162622348578327875, 11, 9, 1, 1798772189.2872875, 'ok', 12.086153030395508, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	(162622348578327875, 27, 25, 1, 1798772189.303078, 'ok', 4.305601119995117, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	(162622348578327875, 37, 33, 1, 1798772189.3126087, 'ok', 8.304357528686523, NULL, 'scripted', 39, 200, NULL, 0, 38, '96d7747e98b7a251', 40, NULL, 16, 7, 0, 0, 4.4e-05),
	(162622348578327875, 50, 45, 1, 1798772189.3250487, 'ok', 5.777835845947266, NULL, 'scripted', 52, 200, NULL, 0, 51, '3d41aef7be873bed', 53, NULL, 41, 1, 0, 0, 4.5e-05),
	(162622348578327875, 57, 55, 1, 1798772189.3310242, 'ok', 7.265567779541016, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	(162622348578327875, 60, 59, 1, 1798772189.3434246, 'ok', 3.4825801849365234, NULL, 'scripted', 52, 200, 50, 920, 61, 'ac502454f91103cc', 62, NULL, 48, 1, 0, 0, 5.2e-05),
	(162622348578327875, 68, 66, 1, 1798772189.347285, 'ok', 8.010149002075195, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	(162622348578327875, 30, 29, 1, 1798772189.3031561, 'interrupted', 56.287288665771484, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	(162622354072928389, 11, 9, 1, 1798772190.6297317, 'ok', 4.287958145141602, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	(162622354072928389, 18, 16, 1, 1798772190.6373417, 'running', NULL, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	(162622354072928389, 21, 20, 1, 1798772190.6374357, 'ok', 3.7870407104492188, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	(162622354072928389, 27, 25, 1, 1798772190.6441793, 'ok', 5.159139633178711, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	(162622354072928389, 33, 29, 1, 1798772190.6635768, 'ok', 5.4912567138671875, NULL, 'scripted', 35, 200, NULL, 0, 34, 'ad1fe68094c00cb0', 36, NULL, 5, 2, 0, 0, 1.3e-05),
	(162622354489853779, 11, 9, 1, 1798772190.696155, 'ok', 7.285594940185547, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	(162622359312484925, 11, 6, 1, 1798772191.8779376, 'ok', 14.669656753540039, NULL, 'scripted', 13, 200, NULL, 0, 12, 'b5e8d02ec1f79bc2', 14, NULL, 34, 1, 0, 0, 3.8e-05),
	(162622359312484925, 19, 17, 1, 1798772191.8928528, 'ok', 10.118961334228516, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	(162622359312484925, 22, 21, 1, 1798772191.9076495, 'ok', 7.359504699707031, NULL, 'scripted', 13, 200, 11, 687, 23, '1742caa5717b3b3e', 24, NULL, 38, 6, 0, 0, 6.2e-05),
	(162622359770694994, 11, 6, 1, 1798772191.965398, 'ok', 10.12873649597168, NULL, 'scripted', 13, 200, NULL, 0, 12, '28f9011da459f9b8', 14, NULL, 39, 1, 0, 0, 4.3e-05),
	(162622359985020677, 11, 6, 1, 1798772192.0170064, 'ok', 13.411521911621094, NULL, 'scripted', 13, 200, NULL, 0, 12, '1a3fdba02f768e30', 14, NULL, 36, 1, 0, 0, 4e-05),
	(162622359985020677, 19, 17, 1, 1798772192.030687, 'ok', 8.116960525512695, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	(162622359985020677, 22, 21, 1, 1798772192.041873, 'running', NULL, NULL, 'scripted', 13, NULL, 11, 694, 23, '2095c87059b44aed', NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	(162622365695764498, 11, 6, 1, 1798772193.3973765, 'ok', 13.028621673583984, NULL, 'scripted', 13, 200, NULL, 0, 12, 'b5e8d02ec1f79bc2', 14, NULL, 34, 1, 0, 0, 3.8e-05),
	(162622365695764498, 19, 17, 1, 1798772193.4107003, 'ok', 8.598089218139648, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	(162622365695764498, 22, 21, 1, 1798772193.422237, 'ok', 7.050275802612305, NULL, 'scripted', 13, 200, 11, 687, 23, '1742caa5717b3b3e', 24, NULL, 38, 6, 0, 0, 6.2e-05),
	(162622366146265843, 11, 6, 1, 1798772193.477252, 'ok', 10.404586791992188, NULL, 'scripted', 13, 200, NULL, 0, 12, '28f9011da459f9b8', 14, NULL, 39, 1, 0, 0, 4.3e-05),
	(162622366300078693, 11, 6, 1, 1798772193.519092, 'ok', 5.031108856201172, NULL, 'scripted', 13, 200, NULL, 0, 12, '1a3fdba02f768e30', 14, NULL, 36, 1, 0, 0, 4e-05),
	(162622366300078693, 19, 17, 1, 1798772193.524342, 'ok', 2.870321273803711, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	(162622366300078693, 22, 21, 1, 1798772193.530692, 'running', NULL, NULL, 'scripted', 13, NULL, 11, 694, 23, '2095c87059b44aed', NULL, NULL, NULL, NULL, NULL, NULL, NULL);


INSERT INTO _clearcrew VALUES
	(1);


INSERT INTO _findings VALUES
	(162622326317372144, 30, 'orchestration', 'role-mismatch', 'Writer', 'job', '4a38d6e193a995a7', '''Writer'' declined the brief: I only write.', 'Give the team a member for such work, or sharpen the coworkers'' goals.', true),
	(162622326317372144, 75, 'tool', 'tool-arguments', 'manager', 'job', '230c91785b961787', 'delegate did not run. coworker must be one of ''Writer'' and ''Finder'', not ''Nobody''. Correct the arguments.', 'Describe the tool''s arguments more exactly.', true),
	(162622328072026895, 35, 'orchestration', 'role-mismatch', 'Porter', 'reply', '9c1866cc7667982c', '''Porter'' declined the brief: I only carry.', 'Give the team a member for such work, or sharpen the coworkers'' goals.', true),
	(162622328072026895, 36, 'tool', 'tool-error', 'Clerk', 'reply', '8dc14c7b386b5b36', 'courier raised ConnectionError: the courier does not answer (programs.py, line 186)', 'Fix the tool, not the prompt.', true),
	(162622328072026895, 44, 'orchestration', 'absorbed-failure', 'Clerk', 'reply', '0a766f91d449c675', 'the answer was written although ''Porter'' failed: ''Porter'' declined the brief: I only carry.', 'Give the team a member for such work, or sharpen the coworkers'' goals.', true),
	(162622328426125706, 26, 'provider', 'bad-request', 'Clerk', 'reply', '1f175a5cee804585', 'scripted at http://127.0.0.1:36669/v1/chat/completions failed: HTTP 400: the model is away', 'Check the model''s name and settings.', true);


INSERT INTO _memories OVERRIDING SYSTEM VALUE VALUES
	(1, 'e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855', 'fdee430d40bd57deeac186cd9790033d0f06f909a8806e7ce6e717ab7c7d5029', '309f7ee2e1c6407382ff4ad06ea3b69d', 'Ada prefers a refund of an order to her card.', '', 'ada', '', '', '', '2027-01-01T02:56:23+00:00'),
	(2, '94f1c801378962d3ce5aafb866e23c9339e792298258abe5494d7c16decba67f', 'fdee430d40bd57deeac186cd9790033d0f06f909a8806e7ce6e717ab7c7d5029', 'cac19c35cbf29bb4', 'Order 17 gets a new vase. [goods are replaced; prefers a refund]', 'regulars', 'ada', 'reply', 'Clerk', 'knowledge_and_memory', '2027-01-01T02:56:29+00:00');


INSERT INTO _messages VALUES
	(162622325664114121, 7, 0, 'system', 8, '[["role","",18],["instructions","",468]]', NULL, NULL),
	(162622325664114121, 7, 1, 'user', 9, '[["instructions","",9],["input","ticket",46],["instructions","",10]]', NULL, NULL),
	(162622325664114121, 7, 2, 'assistant', 13, NULL, NULL, NULL),
	(162622325664114121, 7, 3, 'user', 16, '[["instructions","",163]]', NULL, NULL),
	(162622325664114121, 26, 0, 'system', 27, '[["role","",73]]', NULL, NULL),
	(162622325664114121, 26, 1, 'user', 28, '[["instructions","",11],["input","ticket",46],["instructions","",19],["instructions","",12]]', NULL, NULL),
	(162622325664114121, 7, 4, 'assistant', 19, NULL, NULL, NULL),
	(162622325664114121, 7, 5, 'user', 37, '[["instructions","",21],["context","triage",19],["instructions","",10],["instructions","",62]]', NULL, NULL),
	(162622325664114121, 46, 0, 'system', 47, '[["role","",81]]', NULL, NULL),
	(162622325664114121, 46, 1, 'user', 48, '[["instructions","",11],["input","ticket",46],["instructions","",19],["instructions","",12],["instructions","",23],["context","triage",19],["instructions","",10]]', NULL, NULL),
	(162622325664114121, 54, 0, 'system', 55, '[["role","",81]]', NULL, NULL),
	(162622325664114121, 54, 1, 'user', 56, '[["instructions","",13],["input","ticket",46],["instructions","",19],["instructions","",12],["instructions","",23],["context","triage",19],["instructions","",10]]', NULL, NULL),
	(162622325664114121, 7, 6, 'assistant', 40, NULL, NULL, NULL),
	(162622325664114121, 7, 7, 'user', 66, '[["instructions","",24],["context","technical",8],["instructions","",10],["instructions","",24],["context","billing",21],["instructions","",10],["instructions","",62]]', NULL, NULL),
	(162622325664114121, 46, 2, 'assistant', 61, NULL, NULL, NULL),
	(162622325664114121, 46, 3, 'user', 75, '[["instructions","",82],["instructions","",24],["context","billing",21],["instructions","",10]]', NULL, NULL),
	(162622325664114121, 7, 8, 'assistant', 69, NULL, NULL, NULL),
	(162622325664114121, 7, 9, 'user', 82, '[["instructions","",24],["context","technical",40],["instructions","",10],["instructions","",62]]', NULL, NULL),
	(162622325664114121, 93, 0, 'system', 94, '[["role","",18]]', NULL, NULL),
	(162622325664114121, 93, 1, 'user', 95, '[["instructions","",24],["context","technical",40],["instructions","",10],["instructions","",24],["context","billing",21],["instructions","",10],["instructions","",98]]', NULL, NULL),
	(162622326317372144, 8, 0, 'system', 9, '[["role","",91]]', NULL, NULL),
	(162622326317372144, 8, 1, 'user', 10, '[["instructions","",13],["input","ticket",46],["instructions","",19],["instructions","",12]]', NULL, NULL),
	(162622326317372144, 22, 0, 'system', 23, '[["role","",73]]', NULL, NULL),
	(162622326317372144, 22, 1, 'user', 24, '[["instructions","",42],["instructions","",62],["instructions","",11],["input","ticket",46],["instructions","",10]]', NULL, NULL),
	(162622326317372144, 8, 2, 'assistant', 16, NULL, 'delegate', 14),
	(162622326317372144, 8, 3, 'tool', 32, NULL, NULL, NULL),
	(162622326317372144, 42, 0, 'system', 43, '[["role","",73]]', NULL, NULL),
	(162622326317372144, 42, 1, 'user', 44, '[["instructions","",64],["instructions","",62],["instructions","",11],["input","ticket",46],["instructions","",10]]', NULL, NULL),
	(162622326317372144, 42, 2, 'assistant', 16, NULL, 'look_up', 51),
	(162622326317372144, 42, 3, 'tool', 53, NULL, NULL, NULL),
	(162622326317372144, 8, 4, 'assistant', 16, NULL, 'delegate', 35),
	(162622326317372144, 8, 5, 'tool', 60, NULL, NULL, NULL),
	(162622326317372144, 8, 6, 'assistant', 16, NULL, 'delegate', 35),
	(162622326317372144, 8, 7, 'tool', 67, NULL, NULL, NULL),
	(162622326317372144, 8, 8, 'assistant', 16, NULL, 'delegate', 70),
	(162622326317372144, 8, 9, 'tool', 74, NULL, NULL, NULL),
	(162622326317372144, 85, 0, 'system', 23, '[["role","",73]]', NULL, NULL),
	(162622326317372144, 85, 1, 'user', 86, '[["instructions","",43],["instructions","",62],["instructions","",11],["input","ticket",46],["instructions","",10],["instructions","",19],["context","r2",18],["instructions","",10]]', NULL, NULL),
	(162622326317372144, 8, 10, 'assistant', 16, NULL, 'delegate', 79),
	(162622326317372144, 8, 11, 'tool', 92, NULL, NULL, NULL),
	(162622326885148996, 9, 0, 'system', 10, '[["role","",73]]', NULL, NULL),
	(162622326885148996, 9, 1, 'user', 11, '[["instructions","",14],["instructions","",15],["instructions","",1],["instructions","",19],["instructions","",12],["instructions","",44],["instructions","",105],["instructions","",16],["input","complaints",15],["instructions","",8],["instructions","",16],["input","complaints",16],["instructions","",8],["instructions","",16],["input","complaints",14],["instructions","",8]]', NULL, NULL),
	(162622326885148996, 18, 0, 'system', 10, '[["role","",73]]', NULL, NULL),
	(162622326885148996, 18, 1, 'user', 19, '[["instructions","",14],["instructions","",15],["instructions","",1],["instructions","",19],["instructions","",12],["instructions","",44],["instructions","",105],["instructions","",16],["input","complaints",16],["instructions","",8],["instructions","",45]]', NULL, NULL),
	(162622326885148996, 27, 0, 'system', 10, '[["role","",73]]', NULL, NULL),
	(162622326885148996, 27, 1, 'user', 28, '[["instructions","",14],["instructions","",15],["instructions","",1],["instructions","",19],["instructions","",12],["instructions","",44],["instructions","",105],["instructions","",16],["input","complaints",11],["instructions","",8]]', NULL, NULL),
	(162622327147836175, 8, 0, 'system', 9, '[["role","",71]]', NULL, NULL),
	(162622327147836175, 8, 1, 'user', 10, '[["instructions","",13],["input","ticket",46],["instructions","",19],["instructions","",12]]', NULL, NULL),
	(162622327147836175, 8, 2, 'assistant', 15, NULL, NULL, NULL),
	(162622327147836175, 8, 3, 'user', 21, '[["instructions","",75]]', NULL, NULL),
	(162622327147836175, 33, 0, 'user', 34, '[["instructions","",112],["instructions","",22],["context","reply",6],["instructions","",10]]', NULL, NULL),
	(162622327147836175, 8, 4, 'assistant', 25, NULL, NULL, NULL),
	(162622327147836175, 8, 5, 'user', 40, '[["instructions","",75]]', NULL, NULL),
	(162622327147836175, 51, 0, 'user', 52, '[["instructions","",112],["instructions","",22],["context","reply",26],["instructions","",10]]', NULL, NULL),
	(162622327503412089, 11, 0, 'system', 12, '[["role","",75]]', NULL, NULL),
	(162622327503412089, 11, 1, 'user', 13, '[["input","request",19],["instructions","",19],["instructions","",12]]', NULL, NULL),
	(162622327503412089, 20, 0, 'user', 21, NULL, NULL, NULL),
	(162622327503412089, 29, 0, 'user', 30, NULL, NULL, NULL),
	(162622327503412089, 37, 0, 'user', 38, NULL, NULL, NULL),
	(162622327503412089, 46, 0, 'system', 47, NULL, NULL, NULL),
	(162622327503412089, 46, 1, 'user', 48, NULL, NULL, NULL),
	(162622327503412089, 46, 2, 'assistant', 26, NULL, NULL, NULL),
	(162622327503412089, 46, 3, 'user', 53, '[["instructions","",79]]', NULL, NULL),
	(162622327503412089, 59, 0, 'user', 60, NULL, NULL, NULL),
	(162622327503412089, 70, 0, 'system', 71, '[["role","",75]]', NULL, NULL),
	(162622327503412089, 70, 1, 'user', 72, '[["instructions","",11],["input","ticket",46],["instructions","",19],["instructions","",12]]', NULL, NULL),
	(162622327503412089, 81, 0, 'system', 82, '[["role","",73]]', NULL, NULL),
	(162622327503412089, 81, 1, 'user', 83, '[["instructions","",14],["instructions","",19],["instructions","",12],["instructions","",22],["instructions","",24],["context","summary",15],["instructions","",10]]', NULL, NULL),
	(162622327503412089, 92, 0, 'system', 93, '[["role","",73]]', NULL, NULL),
	(162622327503412089, 92, 1, 'user', 94, '[["instructions","",16],["instructions","",19],["instructions","",12],["instructions","",11],["input","ticket",46],["instructions","",10],["instructions","",24],["context","summary",15],["instructions","",10],["instructions","",21],["context","risk",21],["instructions","",10]]', NULL, NULL),
	(162622328072026895, 8, 0, 'system', 9, '[["role","",71]]', NULL, NULL),
	(162622328072026895, 8, 1, 'user', 10, '[["instructions","",13],["input","ticket",46],["instructions","",19],["instructions","",12]]', NULL, NULL),
	(162622328072026895, 25, 0, 'system', 26, '[["role","",73]]', NULL, NULL),
	(162622328072026895, 25, 1, 'user', 27, '[["instructions","",41],["instructions","",62],["instructions","",11],["input","ticket",46],["instructions","",10]]', NULL, NULL),
	(162622328072026895, 8, 2, 'assistant', 38, NULL, NULL, NULL),
	(162622328072026895, 8, 3, 'tool', 31, NULL, NULL, NULL),
	(162622328072026895, 8, 4, 'tool', 39, NULL, NULL, NULL),
	(162622328255192609, 8, 0, 'system', 9, '[["role","",75]]', NULL, NULL),
	(162622328255192609, 8, 1, 'user', 10, '[["instructions","",18],["instructions","",19],["instructions","",12]]', NULL, NULL),
	(162622328255192609, 20, 0, 'system', 21, '[["role","",71]]', NULL, NULL),
	(162622328255192609, 20, 1, 'user', 22, '[["instructions","",13],["input","ticket",46],["instructions","",19],["instructions","",12],["instructions","",24],["context","summary",15],["instructions","",10]]', NULL, NULL),
	(162622328255192609, 20, 2, 'assistant', 27, NULL, 'send_mail', 30),
	(162622328255192609, 20, 3, 'tool', 32, NULL, NULL, NULL),
	(162622328339580812, 8, 0, 'system', 9, '[["role","",75]]', NULL, NULL),
	(162622328339580812, 8, 1, 'user', 10, '[["instructions","",18],["instructions","",19],["instructions","",12]]', NULL, NULL),
	(162622328339580812, 16, 0, 'system', 17, '[["role","",71]]', NULL, NULL),
	(162622328339580812, 16, 1, 'user', 18, '[["instructions","",13],["input","ticket",8],["instructions","",19],["instructions","",12],["instructions","",24],["context","summary",15],["instructions","",10]]', NULL, NULL),
	(162622328339580812, 16, 2, 'assistant', 23, NULL, 'send_mail', 26),
	(162622328339580812, 16, 3, 'tool', 27, NULL, NULL, NULL),
	(162622328426125706, 8, 0, 'system', 9, '[["role","",71]]', NULL, NULL),
	(162622328426125706, 8, 1, 'user', 10, '[["instructions","",13],["input","ticket",46],["instructions","",19],["instructions","",12]]', NULL, NULL),
	(162622328426125706, 8, 2, 'assistant', 15, NULL, 'send_mail', 18),
	(162622328426125706, 8, 3, 'tool', 20, NULL, NULL, NULL),
	(162622328569974971, 8, 0, 'system', 9, '[["role","",71]]', NULL, NULL),
	(162622328569974971, 8, 1, 'user', 10, '[["instructions","",13],["input","ticket",46],["instructions","",19],["instructions","",12]]', NULL, NULL),
	(162622328569974971, 8, 2, 'assistant', 15, NULL, 'look_up', 18),
	(162622328569974971, 8, 3, 'tool', 20, NULL, NULL, NULL),
	(162622328569974971, 44, 0, 'system', 45, '[["role","",71]]', NULL, NULL),
	(162622328569974971, 44, 1, 'user', 46, '[["instructions","",13],["input","ticket",46],["instructions","",19],["instructions","",12]]', NULL, NULL),
	(162622328569974971, 44, 2, 'assistant', 47, NULL, 'look_up', 48),
	(162622328569974971, 44, 3, 'tool', 49, NULL, NULL, NULL),
	(162622328569974971, 44, 4, 'assistant', 50, NULL, NULL, NULL),
	(162622328569974971, 44, 5, 'tool', 51, NULL, NULL, NULL),
	(162622328569974971, 44, 6, 'tool', 52, NULL, NULL, NULL),
	(162622328864361201, 8, 0, 'system', 9, '[["role","",71]]', NULL, NULL),
	(162622328864361201, 8, 1, 'user', 10, '[["instructions","",13],["input","ticket",46],["instructions","",19],["instructions","",12]]', NULL, NULL),
	(162622328864361201, 8, 2, 'assistant', 15, NULL, 'look_up', 18),
	(162622328864361201, 8, 3, 'tool', 20, NULL, NULL, NULL),
	(162622329024434019, 7, 0, 'system', 8, '[["role","",18],["instructions","",468]]', NULL, NULL),
	(162622329024434019, 7, 1, 'user', 9, '[["instructions","",9],["input","ticket",46],["instructions","",10]]', NULL, NULL),
	(162622329024434019, 20, 0, 'system', 21, '[["role","",73]]', NULL, NULL),
	(162622329024434019, 20, 1, 'user', 22, '[["instructions","",11],["input","ticket",46],["instructions","",19],["instructions","",12]]', NULL, NULL),
	(162622329024434019, 7, 2, 'assistant', 13, NULL, NULL, NULL),
	(162622329024434019, 7, 3, 'user', 31, '[["instructions","",21],["context","triage",19],["instructions","",10],["instructions","",62]]', NULL, NULL),
	(162622329024434019, 40, 0, 'system', 41, '[["role","",81]]', NULL, NULL),
	(162622329024434019, 40, 1, 'user', 42, '[["instructions","",11],["input","ticket",46],["instructions","",19],["instructions","",12],["instructions","",23],["context","triage",19],["instructions","",10]]', NULL, NULL),
	(162622329024434019, 7, 4, 'assistant', 34, NULL, NULL, NULL),
	(162622329024434019, 7, 5, 'user', 50, '[["instructions","",24],["context","technical",8],["instructions","",10],["instructions","",62]]', NULL, NULL),
	(162622329024434019, 60, 0, 'system', 61, '[["role","",81]]', NULL, NULL),
	(162622329024434019, 60, 1, 'user', 62, '[["instructions","",13],["input","ticket",46],["instructions","",19],["instructions","",12],["instructions","",23],["context","triage",19],["instructions","",10],["instructions","",26],["context","technical",8],["instructions","",10]]', NULL, NULL),
	(162622329024434019, 74, 0, 'system', 75, '[["role","",71]]', NULL, NULL),
	(162622329024434019, 74, 1, 'user', 76, '[["instructions","",67],["instructions","",62],["instructions","",11],["input","ticket",46],["instructions","",10]]', NULL, NULL),
	(162622329024434019, 74, 2, 'assistant', 68, NULL, 'look_up', 83),
	(162622329024434019, 74, 3, 'tool', 85, NULL, NULL, NULL),
	(162622329570023636, 8, 0, 'system', 9, '[["role","",71]]', NULL, NULL),
	(162622329570023636, 8, 1, 'user', 10, '[["instructions","",13],["input","ticket",46],["instructions","",19],["instructions","",12]]', NULL, NULL),
	(162622329570023636, 26, 0, 'system', 27, '[["role","",71]]', NULL, NULL),
	(162622329570023636, 26, 1, 'user', 28, '[["instructions","",13],["input","ticket",46],["instructions","",19],["instructions","",12]]', NULL, NULL),
	(162622329570023636, 26, 2, 'assistant', 29, NULL, NULL, NULL),
	(162622329570023636, 26, 3, 'user', 30, '[["instructions","",68]]', NULL, NULL),
	(162622329928057215, 6, 0, 'user', 7, NULL, NULL, NULL),
	(162622329928057215, 15, 0, 'user', 16, NULL, NULL, NULL),
	(162622329928057215, 23, 0, 'user', 24, NULL, NULL, NULL),
	(162622329928057215, 32, 0, 'system', 33, NULL, NULL, NULL),
	(162622329928057215, 32, 1, 'user', 34, NULL, NULL, NULL),
	(162622329928057215, 32, 2, 'assistant', 12, NULL, NULL, NULL),
	(162622329928057215, 32, 3, 'user', 39, '[["instructions","",79]]', NULL, NULL),
	(162622329928057215, 45, 0, 'user', 46, NULL, NULL, NULL),
	(162622329928057215, 57, 0, 'system', 58, '[["role","",71]]', NULL, NULL),
	(162622329928057215, 57, 1, 'user', 59, '[["instructions","",13],["input","ticket",46],["instructions","",19],["instructions","",12]]', NULL, NULL),
	(162622329928057215, 57, 2, 'assistant', 2, NULL, 'look_up', 66),
	(162622329928057215, 57, 3, 'tool', 68, NULL, NULL, NULL),
	(162622330506113923, 8, 0, 'system', 9, '[["role","",75]]', NULL, NULL),
	(162622330506113923, 8, 1, 'user', 10, '[["instructions","",18],["instructions","",19],["instructions","",12]]', NULL, NULL),
	(162622330506113923, 20, 0, 'system', 21, '[["role","",71]]', NULL, NULL),
	(162622330506113923, 20, 1, 'user', 22, '[["instructions","",13],["input","ticket",46],["instructions","",19],["instructions","",12],["instructions","",24],["context","summary",15],["instructions","",10]]', NULL, NULL),
	(162622330506113923, 20, 2, 'assistant', 27, NULL, 'send_mail', 30),
	(162622330506113923, 20, 3, 'tool', 32, NULL, NULL, NULL),
	(162622330769066054, 8, 0, 'system', 9, '[["role","",75]]', NULL, NULL),
	(162622330769066054, 8, 1, 'user', 10, '[["instructions","",18],["instructions","",19],["instructions","",12]]', NULL, NULL),
	(162622330769066054, 16, 0, 'system', 17, '[["role","",71]]', NULL, NULL),
	(162622330769066054, 16, 1, 'user', 18, '[["instructions","",13],["input","ticket",8],["instructions","",19],["instructions","",12],["instructions","",24],["context","summary",15],["instructions","",10]]', NULL, NULL),
	(162622339973748744, 8, 0, 'system', 9, '[["role","",71]]', NULL, NULL),
	(162622339973748744, 8, 1, 'user', 10, '[["instructions","",13],["input","ticket",46],["instructions","",19],["instructions","",12]]', NULL, NULL),
	(162622339973748744, 8, 2, 'assistant', 15, NULL, 'look_up', 18),
	(162622339973748744, 8, 3, 'tool', 20, NULL, NULL, NULL),
	(162622346812432536, 8, 0, 'system', 9, '[["role","",71]]', NULL, NULL),
	(162622346812432536, 8, 1, 'user', 10, '[["instructions","",13],["input","ticket",46],["instructions","",19],["instructions","",12]]', NULL, NULL),
	(162622346812432536, 8, 2, 'assistant', 15, NULL, 'send_mail', 18),
	(162622346812432536, 8, 3, 'tool', 20, NULL, NULL, NULL),
	(162622347193596105, 8, 0, 'system', 9, '[["role","",71]]', NULL, NULL),
	(162622347193596105, 8, 1, 'user', 10, '[["instructions","",13],["input","ticket",46],["instructions","",19],["instructions","",12]]', NULL, NULL),
	(162622347312184112, 8, 0, 'system', 9, '[["role","",71]]', NULL, NULL),
	(162622347312184112, 8, 1, 'user', 10, '[["instructions","",13],["input","ticket",40],["instructions","",19],["instructions","",12]]', NULL, NULL),
	(162622347312184112, 8, 2, 'assistant', 15, NULL, 'look_up', 18),
	(162622347312184112, 8, 3, 'tool', 20, NULL, NULL, NULL),
	(162622347543109015, 15, 0, 'system', 16, '[["role","",71]]', NULL, NULL),
	(162622347543109015, 15, 1, 'user', 17, '[["instructions","",13],["input","ticket",46],["instructions","",19],["instructions","",12],["instructions","",84],["instructions","",28],["context","knowledge: policy",26],["instructions","",13],["instructions","",85],["instructions","",25],["context","memory: a note",45],["instructions","",10]]', NULL, NULL),
	(162622347786374737, 15, 0, 'system', 16, '[["role","",69]]', NULL, NULL),
	(162622347786374737, 15, 1, 'user', 17, '[["instructions","",13],["input","ticket",46],["instructions","",19],["instructions","",12],["instructions","",84],["instructions","",28],["context","knowledge: policy",26],["instructions","",13],["instructions","",85],["instructions","",52],["context","memory: reply in run knowledge_and_memory",64],["instructions","",10],["instructions","",25],["context","memory: a note",45],["instructions","",10]]', NULL, NULL),
	(162622347786374737, 34, 0, 'system', 35, '[["role","",71]]', NULL, NULL),
	(162622347786374737, 34, 1, 'user', 36, '[["instructions","",42],["instructions","",62],["instructions","",11],["input","ticket",46],["instructions","",10],["instructions","",84],["instructions","",28],["context","knowledge: policy",26],["instructions","",13],["instructions","",85],["instructions","",52],["context","memory: reply in run knowledge_and_memory",64],["instructions","",10],["instructions","",25],["context","memory: a note",45],["instructions","",10]]', NULL, NULL),
	(162622348015754381, 17, 0, 'system', 18, '[["role","",75]]', NULL, NULL),
	(162622348015754381, 17, 1, 'user', 19, '[["instructions","",11],["input","ticket",46],["instructions","",19],["instructions","",12]]', NULL, NULL),
	(162622348015754381, 28, 0, 'system', 29, '[["role","",73]]', NULL, NULL),
	(162622348015754381, 28, 1, 'user', 30, '[["instructions","",14],["instructions","",19],["instructions","",12],["instructions","",22],["instructions","",24],["context","summary",15],["instructions","",10]]', NULL, NULL),
	(162622348015754381, 39, 0, 'system', 40, '[["role","",73]]', NULL, NULL),
	(162622348015754381, 39, 1, 'user', 41, '[["instructions","",16],["instructions","",19],["instructions","",12],["instructions","",11],["input","ticket",46],["instructions","",10],["instructions","",24],["context","summary",15],["instructions","",10],["instructions","",21],["context","risk",21],["instructions","",10]]', NULL, NULL),
	(162622348015754381, 70, 0, 'user', 71, NULL, NULL, NULL),
	(162622348015754381, 90, 0, 'user', 91, NULL, NULL, NULL),
	(162622348578327875, 14, 0, 'user', 15, NULL, NULL, NULL),
	(162622348578327875, 35, 0, 'user', 36, NULL, NULL, NULL),
	(162622348578327875, 47, 0, 'system', 48, '[["role","",71]]', NULL, NULL),
	(162622348578327875, 47, 1, 'user', 49, '[["instructions","",13],["input","ticket",46],["instructions","",19],["instructions","",12]]', NULL, NULL),
	(162622348578327875, 47, 2, 'assistant', 5, NULL, 'look_up', 56),
	(162622348578327875, 47, 3, 'tool', 58, NULL, NULL, NULL),
	(162622354072928389, 31, 0, 'user', 32, NULL, NULL, NULL),
	(162622359312484925, 8, 0, 'system', 9, '[["role","",71]]', NULL, NULL),
	(162622359312484925, 8, 1, 'user', 10, '[["instructions","",13],["input","ticket",17],["instructions","",19],["instructions","",12]]', NULL, NULL),
	(162622359312484925, 8, 2, 'assistant', 15, NULL, 'send_mail', 18),
	(162622359312484925, 8, 3, 'tool', 20, NULL, NULL, NULL),
	(162622359770694994, 8, 0, 'system', 9, '[["role","",71]]', NULL, NULL),
	(162622359770694994, 8, 1, 'user', 10, '[["instructions","",13],["input","ticket",37],["instructions","",19],["instructions","",12]]', NULL, NULL),
	(162622359985020677, 8, 0, 'system', 9, '[["role","",71]]', NULL, NULL),
	(162622359985020677, 8, 1, 'user', 10, '[["instructions","",13],["input","ticket",24],["instructions","",19],["instructions","",12]]', NULL, NULL),
	(162622359985020677, 8, 2, 'assistant', 15, NULL, 'send_mail', 18),
	(162622359985020677, 8, 3, 'tool', 20, NULL, NULL, NULL),
	(162622365695764498, 8, 0, 'system', 9, '[["role","",71]]', NULL, NULL),
	(162622365695764498, 8, 1, 'user', 10, '[["instructions","",13],["input","ticket",17],["instructions","",19],["instructions","",12]]', NULL, NULL),
	(162622365695764498, 8, 2, 'assistant', 15, NULL, 'send_mail', 18),
	(162622365695764498, 8, 3, 'tool', 20, NULL, NULL, NULL),
	(162622366146265843, 8, 0, 'system', 9, '[["role","",71]]', NULL, NULL),
	(162622366146265843, 8, 1, 'user', 10, '[["instructions","",13],["input","ticket",37],["instructions","",19],["instructions","",12]]', NULL, NULL),
	(162622366300078693, 8, 0, 'system', 9, '[["role","",71]]', NULL, NULL),
	(162622366300078693, 8, 1, 'user', 10, '[["instructions","",13],["input","ticket",24],["instructions","",19],["instructions","",12]]', NULL, NULL),
	(162622366300078693, 8, 2, 'assistant', 15, NULL, 'send_mail', 18),
	(162622366300078693, 8, 3, 'tool', 20, NULL, NULL, NULL);


INSERT INTO _passages VALUES
	(1, 'Ada prefers a refund of an order to her card.', '''a'':3 ''ada'':1 ''an'':6 ''card'':10 ''her'':9 ''of'':5 ''order'':7 ''prefer'':2 ''refund'':4 ''to'':8', NULL),
	(2, 'Order 17 gets a new vase. [goods are replaced; prefers a refund]', '''17'':2 ''a'':4,11 ''are'':8 ''get'':3 ''good'':7 ''new'':5 ''order'':1 ''prefer'':10 ''refund'':12 ''replac'':9 ''vase'':6', NULL);


INSERT INTO _runs VALUES
	(162622325664114121, 'hierarchical', 'desk', 'ok', 1798772183.8155925, 126.63431499993294, '8bdcf62b536d6cc7.0', NULL, '{"inputs":1,"outline":2,"digest":"3fea23880cf982ef"}'),
	(162622354489853779, 'flow_persisted', 'Visits', 'ok', 1798772190.6875014, 18.599805999997443, '8bdcf62b536d6cc7.24', NULL, '{"inputs":1,"outline":2,"digest":"a51f82fc77dec19f","state_15b0da4321160527":[1798772190.703337,"ae16f2a301242b52"]}'),
	(162622326317372144, 'delegation', 'crew', 'ok', 1798772183.9709525, 101.20542599997862, '8bdcf62b536d6cc7.1', NULL, '{"inputs":1,"outline":2,"digest":"9bafda7f6da8907f"}'),
	(162622347543109015, 'knowledge_and_memory', 'regulars', 'ok', 1798772189.0315576, 44.44002599996111, '8bdcf62b536d6cc7.20', NULL, '{"inputs":1,"outline":2,"digest":"50065b27b21477e1"}'),
	(162622326885148996, 'batches', 'crew', 'ok', 1798772184.1069474, 44.26493999994818, '8bdcf62b536d6cc7.2', NULL, '{"inputs":1,"outline":2,"digest":"fd279fe45712c2ac"}'),
	(162622327147836175, 'guardrails', 'crew', 'ok', 1798772184.1681674, 72.66381699992053, '8bdcf62b536d6cc7.3', NULL, '{"inputs":1,"outline":2,"digest":"0877c23aca093799"}'),
	(162622329570023636, 'human_input', 'crew', 'paused', 1798772184.746248, 20.450847999995858, '8bdcf62b536d6cc7.14', 'Is this output of ''reply'' right?
  Answer with `clearcrew resolve human_input` and --approve or --deny, then resume the run.', '{"inputs":1,"outline":2,"digest":"0877c23aca093799","resumed":1798772184.798249}'),
	(162622327503412089, 'plain_code', 'job', 'ok', 1798772184.2531652, 119.78460299997096, '8bdcf62b536d6cc7.4', NULL, '{"inputs":1,"outline":2,"digest":"96eb9b58aa95fd9b"}'),
	(162622328072026895, 'degraded', 'crew', 'degraded', 1798772184.3898585, 30.620366999983162, '8bdcf62b536d6cc7.5', NULL, '{"inputs":1,"outline":2,"digest":"a0d1e7ad1fa4abb2"}'),
	(162622328255192609, 'before_rerun', 'crew', 'ok', 1798772184.4322226, 12.655160999997861, '8bdcf62b536d6cc7.6', NULL, '{"inputs":1,"outline":2,"digest":"d518223089e328e3"}'),
	(162622329928057215, 'typed_calls_then_pause', 'job', 'paused', 1798772184.831985, 120.39867099997537, '8bdcf62b536d6cc7.15', 'May Clerk call refund?
  Answer with `clearcrew resolve typed_calls_then_pause` and --approve or --deny, then resume the run.', '{"inputs":1,"outline":2,"digest":"96eb9b58aa95fd9b"}'),
	(162622328339580812, '6caf52d0b23e7040', 'crew', 'ok', 1798772184.4529324, 10.211550999997598, '8bdcf62b536d6cc7.7', NULL, '{"parent":"before_rerun","from":"reply","repeat_effects":false,"inputs":1,"outline":2,"digest":"8faaa9a814ba9bbe"}'),
	(162622328426125706, 'outage', 'crew', 'failed', 1798772184.4736297, 21.301041000015175, '8bdcf62b536d6cc7.8', 'provider/bad-request in task ''reply'': scripted at http://127.0.0.1:36669/v1/chat/completions failed: HTTP 400: the model is away
  Check the model''s name and settings.', '{"inputs":1,"outline":2,"digest":"a15b9ac739f4c91b"}'),
	(162622347786374737, 'approval_with_memory', 'regulars', 'paused', 1798772189.0893207, 44.35655199995381, '8bdcf62b536d6cc7.21', 'May Clerk call refund?
  Answer with `clearcrew resolve approval_with_memory` and --approve or --deny, then resume the run.', '{"inputs":1,"outline":2,"digest":"f6c01e854d5ae1f4"}'),
	(162622330506113923, 'before_unfinished_rerun', 'crew', 'ok', 1798772184.9693074, 37.1932809999862, '8bdcf62b536d6cc7.16', NULL, '{"inputs":1,"outline":2,"digest":"d518223089e328e3"}'),
	(162622330769066054, '8e9eeb436915e0c8', 'crew', 'paused', 1798772185.032064, 23.200129000088054, '8bdcf62b536d6cc7.17', 'send_mail may have had its effect in run before_unfinished_rerun. Run it again?
  Answer with `clearcrew resolve 8e9eeb436915e0c8` and --approve or --deny, then resume the run.', '{"parent":"before_unfinished_rerun","from":"reply","repeat_effects":false,"inputs":1,"outline":2,"digest":"8faaa9a814ba9bbe"}'),
	(162622328569974971, 'approval_after_denial', 'crew', 'paused', 1798772184.5077424, 47.56438200001867, '8bdcf62b536d6cc7.10', 'May Clerk call refund?
  Answer with `clearcrew resolve approval_after_denial` and --approve or --deny, then resume the run.', '{"inputs":1,"outline":2,"digest":"debc7e2e2b491b22","resumed":1798772184.5552626}'),
	(162622339973748744, 'killed_in_tool', 'crew', 'running', 1798772187.2261188, NULL, '43397e0ade035481.0', NULL, '{"inputs":1,"outline":2,"digest":"e20e043e3c3a94aa"}'),
	(162622328864361201, 'approval_already_answered', 'crew', 'paused', 1798772184.578405, 20.910077999928944, NULL, 'May Clerk call refund?
  Answer with `clearcrew resolve approval_already_answered` and --approve or --deny, then resume the run.', '{"inputs":1,"outline":2,"digest":"debc7e2e2b491b22"}'),
	(162622329024434019, 'approval_in_delegation', 'desk', 'paused', 1798772184.6167424, 120.63671500004602, '8bdcf62b536d6cc7.12', 'May Clerk call refund?
  Answer with `clearcrew resolve approval_in_delegation` and --approve or --deny, then resume the run.', '{"inputs":1,"outline":2,"digest":"3fea23880cf982ef"}'),
	(162622359985020677, 'aa6e20af5037a40c44172e493d9a4df8', 'counter', 'running', 1798772192.0165815, NULL, '48d0336fd870a3d2.2', NULL, '{"queue":"counter","submitted":"5787e882f9ac36a8","inputs":1,"target":"upgrade.programs:named_crew","folder":"/","outline":2,"digest":"5b141e629e69a094"}'),
	(162622346812432536, 'killed_in_model_call', 'crew', 'running', 1798772188.857038, NULL, '3a13bd555a3f106e.0', NULL, '{"inputs":1,"outline":2,"digest":"a15b9ac739f4c91b"}'),
	(162622348015754381, 'flow', 'Drafting', 'ok', 1798772189.1444442, 121.81101700002728, '8bdcf62b536d6cc7.22', NULL, '{"inputs":1,"outline":2,"digest":"7a7cc6bd39a2c4cd"}'),
	(162622347193596105, 'redacted_result', 'crew', 'ok', 1798772188.9488509, 16.60743000002185, '8bdcf62b536d6cc7.18', NULL, '{"inputs":1,"outline":2,"digest":"0877c23aca093799"}'),
	(162622347312184112, 'redacted_approval', 'crew', 'paused', 1798772188.976069, 37.15823200002433, '8bdcf62b536d6cc7.19', 'May Clerk call refund?
  Answer with `clearcrew resolve redacted_approval` and --approve or --deny, then resume the run.', '{"inputs":1,"outline":2,"digest":"e31be493d1fc72e9"}'),
	(162622359770694994, 'fea4d8682cf4cb3ddf0d6c00d5f02572', 'counter', 'paused', 1798772191.9649553, 10.784836999960135, '48d0336fd870a3d2.1', 'May Clerk call refund?
  Answer with `clearcrew resolve fea4d8682cf4cb3ddf0d6c00d5f02572` and --approve or --deny.', '{"queue":"counter","submitted":"50bfbd79bbd06fef","inputs":1,"target":"upgrade.programs:named_crew","folder":"/","outline":2,"digest":"17655bb20ad6d41b"}'),
	(162622348578327875, 'flow_paused', 'Handling', 'paused', 1798772189.2781584, 76.52732399992601, '8bdcf62b536d6cc7.23', 'May Clerk call refund?
  Answer with `clearcrew resolve flow_paused` and --approve or --deny, then resume the run.', '{"inputs":1,"outline":2,"digest":"8bf59ad115b49d08"}'),
	(162622354072928389, 'flow_half_done', 'Counting', 'running', 1798772190.5886762, NULL, '3be61e3b2e566699.0', NULL, '{"inputs":1,"outline":2,"digest":"c5ee715b5fd62f70"}'),
	(162622359312484925, 'ede12b35606c930427541a2ae4486db0', 'counter', 'ok', 1798772191.8773775, 37.986129000046276, '48d0336fd870a3d2.0', NULL, '{"queue":"counter","submitted":"00ef4207369f6ead","inputs":1,"target":"upgrade.programs:named_crew","folder":"/","outline":2,"digest":"16da444ddc206f98"}'),
	(162622360219122458, 'ba331041e39e2c546b931e5c0aa28adb', 'counter', 'queued', 1798772192.0537353, NULL, NULL, NULL, '{"queue":"counter","submitted":"c3e46a8b5af7a796","inputs":1}'),
	(162622365695764498, '1d113e03b0f4fe92a962b7716e9ead38', 'crew', 'ok', 1798772193.3967345, 33.99836000005507, 'b090b92f195eec84.0', NULL, '{"queue":"upgrade.programs:nameless_crew","submitted":"00ef4207369f6ead","inputs":1,"target":"upgrade.programs:nameless_crew","folder":"/","outline":2,"digest":"16da444ddc206f98"}'),
	(162622366146265843, '83c84abec3529abd9d9a0394d8897d67', 'crew', 'paused', 1798772193.4767954, 11.0945480000737, 'b090b92f195eec84.1', 'May Clerk call refund?
  Answer with `clearcrew resolve 83c84abec3529abd9d9a0394d8897d67` and --approve or --deny.', '{"queue":"upgrade.programs:nameless_crew","submitted":"50bfbd79bbd06fef","inputs":1,"target":"upgrade.programs:nameless_crew","folder":"/","outline":2,"digest":"17655bb20ad6d41b"}'),
	(162622366300078693, 'ce1c65da0c3d85c899a012c6b30756b8', 'crew', 'running', 1798772193.5163302, NULL, 'b090b92f195eec84.2', NULL, '{"queue":"upgrade.programs:nameless_crew","submitted":"5787e882f9ac36a8","inputs":1,"target":"upgrade.programs:nameless_crew","folder":"/","outline":2,"digest":"5b141e629e69a094"}'),
	(162622366448968764, '5de35960ca373c80d3e80a9e67d13616', 'crew', 'queued', 1798772193.538888, NULL, NULL, NULL, '{"queue":"upgrade.programs:nameless_crew","submitted":"c3e46a8b5af7a796","inputs":1}');


INSERT INTO _spans VALUES
	(162622325664114121, 5, '2b54a87816c5311e', 'c8ff6e1d270ddb96', 'decision:1/turn:1', 'call', 'scripted', 'manager', NULL, 0, 1798772183.8234859, 'ok', 24.94072914123535, NULL, 'asked again: the decision names the unknown task ''shipping''; the tasks are ''triage'', ''technical'', ''billing'' and ''sales''', '64d22ac003289da1', 6, 13, NULL, 1, 'decision', 7, 2),
	(162622325664114121, 15, '1203a6d1d4dbe313', 'c8ff6e1d270ddb96', 'decision:1/turn:2', 'call', 'scripted', 'manager', NULL, 0, 1798772183.848568, 'ok', 10.952234268188477, NULL, NULL, '3ca214bad8ae3e0c', 6, 19, NULL, 2, 'correction', 7, 4),
	(162622325664114121, 4, 'c8ff6e1d270ddb96', '5591c61073315e0a', 'decision:1', 'decision', 'run triage, then review', 'manager', NULL, 0, 1798772183.823459, 'ok', 36.245107650756836, NULL, 'as scripted', NULL, NULL, 21, NULL, NULL, NULL, NULL, NULL),
	(162622325664114121, 24, 'c482d2bce0793c43', '4ec5cc58c44775f3', 'task:triage/turn:1', 'call', 'scripted', 'Sorter', 'triage', 0, 1798772183.859915, 'ok', 9.100675582885742, NULL, NULL, 'ea19f98d35920a09', 25, 33, NULL, 1, 'work', 26, 2),
	(162622325664114121, 22, '4ec5cc58c44775f3', '5591c61073315e0a', 'task:triage', 'task', 'triage', 'Sorter', 'triage', 0, 1798772183.8597713, 'ok', 9.346246719360352, NULL, NULL, NULL, 23, 33, NULL, NULL, NULL, NULL, NULL),
	(162622325664114121, 35, 'a96fd0a31dadf8ac', '67f2e2988a007ad8', 'decision:2/turn:1', 'call', 'scripted', 'manager', NULL, 0, 1798772183.8692174, 'ok', 10.275125503540039, NULL, NULL, '993d6b647c07e2e2', 36, 40, NULL, 3, 'decision', 7, 6),
	(162622325664114121, 34, '67f2e2988a007ad8', '5591c61073315e0a', 'decision:2', 'decision', 'run technical, billing, then finish', 'manager', NULL, 0, 1798772183.8691967, 'ok', 10.436296463012695, NULL, 'as scripted', NULL, NULL, 42, NULL, NULL, NULL, NULL, NULL),
	(162622325664114121, 45, 'f897393e60941744', 'eaa5cefab878d916', 'task:technical/turn:1', 'call', 'scripted', 'Technician', 'technical', 0, 1798772183.879911, 'ok', 15.852689743041992, NULL, NULL, '8fb0b05e958de8aa', 25, 61, NULL, 1, 'work', 46, 2),
	(162622325664114121, 43, 'eaa5cefab878d916', '5591c61073315e0a', 'task:technical', 'task', 'technical', 'Technician', 'technical', 0, 1798772183.8797646, 'ok', 16.10541343688965, NULL, NULL, NULL, 44, 61, NULL, NULL, NULL, NULL, NULL),
	(162622325664114121, 53, '1696f0e28d7dc5ca', '83b5964a7324e4cd', 'task:billing/turn:1', 'call', 'scripted', 'Accountant', 'billing', 0, 1798772183.8801515, 'ok', 16.013383865356445, NULL, NULL, 'b7df9371d85e10f3', 25, 63, NULL, 1, 'work', 54, 2),
	(162622325664114121, 52, '83b5964a7324e4cd', '5591c61073315e0a', 'task:billing', 'task', 'billing', 'Accountant', 'billing', 0, 1798772183.880074, 'ok', 16.13903045654297, NULL, NULL, NULL, 44, 63, NULL, NULL, NULL, NULL, NULL),
	(162622325664114121, 65, 'ff791b89c6e5a271', 'd2e280fa2e35e3a5', 'decision:3/turn:1', 'call', 'scripted', 'manager', NULL, 0, 1798772183.904782, 'ok', 10.120868682861328, NULL, NULL, 'e2fc53e82b577cfe', 36, 69, NULL, 4, 'decision', 7, 8),
	(162622325664114121, 64, 'd2e280fa2e35e3a5', '5591c61073315e0a', 'decision:3', 'decision', 'run technical, then review', 'manager', NULL, 0, 1798772183.9047575, 'ok', 10.324478149414062, NULL, 'as scripted', NULL, NULL, 71, NULL, NULL, NULL, NULL, NULL),
	(162622325664114121, 74, '8990fef5f3b776a9', '7d9958b739aa0eb5', 'task:technical#3/turn:1', 'call', 'scripted', 'Technician', 'technical', 0, 1798772183.9152548, 'ok', 11.001110076904297, NULL, NULL, 'ba28cb543ae9f3b2', 25, 79, NULL, 2, 'work', 46, 4),
	(162622325664114121, 72, '7d9958b739aa0eb5', '5591c61073315e0a', 'task:technical#3', 'task', 'technical', 'Technician', 'technical', 0, 1798772183.9151645, 'ok', 11.195182800292969, NULL, 'sent back: Offer a replacement.', NULL, 73, 79, NULL, NULL, NULL, NULL, NULL),
	(162622325664114121, 81, '802900351f4380b3', '6ada25a5a79bba5a', 'decision:4/turn:1', 'call', 'scripted', 'manager', NULL, 0, 1798772183.926446, 'ok', 11.19375228881836, NULL, NULL, 'd8eaa1facd4ffc27', 36, 85, NULL, 5, 'decision', 7, 10),
	(162622325664114121, 80, '6ada25a5a79bba5a', '5591c61073315e0a', 'decision:4', 'decision', 'run nothing, then finish with technical, billing', 'manager', NULL, 0, 1798772183.9264326, 'ok', 11.349916458129883, NULL, 'as scripted', NULL, NULL, 87, NULL, NULL, NULL, NULL, NULL),
	(162622325664114121, 88, '823a570bf5a0301c', '5591c61073315e0a', 'skip:sales', 'task', 'sales', NULL, 'sales', 0, 1798772183.9378352, 'skipped', 0.008344650268554688, NULL, 'not chosen', NULL, NULL, 89, NULL, NULL, NULL, NULL, NULL),
	(162622325664114121, 92, '8c2bfb457a203c38', 'b0ae7612750f5338', 'merge/turn:1', 'call', 'scripted', 'manager', NULL, 0, 1798772183.9379447, 'ok', 11.568784713745117, NULL, NULL, 'faa488e4d7f4a009', 25, 98, NULL, 6, 'merge', 93, 2),
	(162622325664114121, 90, 'b0ae7612750f5338', '5591c61073315e0a', 'merge', 'merge', 'merge technical, billing', 'manager', NULL, 0, 1798772183.937881, 'ok', 11.66987419128418, NULL, NULL, NULL, 91, 98, NULL, NULL, NULL, NULL, NULL),
	(162622325664114121, 3, '5591c61073315e0a', NULL, '', 'run', 'desk', NULL, NULL, 0, 1798772183.8230944, 'ok', 126.53660774230957, NULL, NULL, NULL, 1, 98, NULL, NULL, NULL, NULL, NULL),
	(162622326317372144, 6, 'c0e3188caa5c570f', '4ae2e0e73f2a5b38', 'task:job/turn:1', 'call', 'scripted', 'manager', 'job', 0, 1798772183.9754024, 'ok', 12.033462524414062, NULL, NULL, '4ff0fdb1ace1b996', 7, 16, 17, 1, 'work', 8, 2),
	(162622326317372144, 20, '06f64c519082ddf2', '4a38d6e193a995a7', 'task:job/turn:1/tool:0/turn:1', 'call', 'scripted', 'Writer', 'job', 1, 1798772183.9878066, 'ok', 8.867740631103516, NULL, NULL, '6560e433b0db094e', 21, 29, NULL, 1, 'work', 22, 2),
	(162622326317372144, 18, '4a38d6e193a995a7', '4ae2e0e73f2a5b38', 'task:job/turn:1/tool:0', 'delegation', 'Writer', 'Writer', 'job', 1, 1798772183.9876912, 'failed', 9.055614471435547, 'orchestration', 'Find the parcel Expected output: One line', NULL, 19, NULL, NULL, NULL, NULL, NULL, NULL),
	(162622326317372144, 31, 'c35ac11ca73a8a09', '4ae2e0e73f2a5b38', 'task:job/turn:2', 'call', 'scripted', 'manager', 'job', 0, 1798772183.9968014, 'ok', 11.657476425170898, NULL, NULL, '9f1f78691205f92d', 7, 16, 37, 2, 'work', 8, 4),
	(162622326317372144, 40, '081256b44fc2eb21', '4dbd7f8aada6d000', 'task:job/turn:2/tool:0/turn:1', 'call', 'scripted', 'Finder', 'job', 1, 1798772184.008786, 'ok', 8.04901123046875, NULL, NULL, '5bf3856edb069720', 41, 16, 49, 1, 'work', 42, 2),
	(162622326317372144, 50, '467eb33399c48fec', '4dbd7f8aada6d000', 'task:job/turn:2/tool:0/turn:1/tool:0', 'tool', 'look_up', 'Finder', 'job', 1, 1798772184.0169814, 'ok', 4.174947738647461, NULL, NULL, 'bff70414ebc5fde4', 51, 53, NULL, NULL, NULL, NULL, NULL),
	(162622326317372144, 54, '38237b6a9e043e51', '4dbd7f8aada6d000', 'task:job/turn:2/tool:0/turn:2', 'call', 'scripted', 'Finder', 'job', 1, 1798772184.0271895, 'ok', 4.884243011474609, NULL, NULL, '76155720752a20be', 41, 58, NULL, 2, 'work', 42, 4),
	(162622326317372144, 38, '4dbd7f8aada6d000', '4ae2e0e73f2a5b38', 'task:job/turn:2/tool:0', 'delegation', 'Finder', 'Finder', 'job', 1, 1798772184.0086284, 'ok', 23.49066734313965, NULL, 'Find the parcel Expected output: One line Leave alone: The bill', NULL, 39, 58, NULL, NULL, NULL, NULL, NULL),
	(162622326317372144, 59, '602fefd0e47b9e07', '4ae2e0e73f2a5b38', 'task:job/turn:3', 'call', 'scripted', 'manager', 'job', 0, 1798772184.0322642, 'ok', 12.26949691772461, NULL, NULL, '216ef7d8009bc6f4', 7, 16, 64, 3, 'work', 8, 6),
	(162622326317372144, 65, '33115ed5ef39cc7e', '4ae2e0e73f2a5b38', 'task:job/turn:3/tool:0', 'delegation', 'Finder', 'Finder', 'job', 1, 1798772184.0446959, 'ok', 0.0438690185546875, NULL, 'Find the parcel Expected output: One line Leave alone: The bill; asked before, so r2 stands', NULL, 39, 58, NULL, NULL, NULL, NULL, NULL),
	(162622326317372144, 66, '719ed45a659827ad', '4ae2e0e73f2a5b38', 'task:job/turn:4', 'call', 'scripted', 'manager', 'job', 0, 1798772184.0447655, 'ok', 7.390737533569336, NULL, NULL, 'd0afb1329220c89b', 7, 16, 72, 4, 'work', 8, 8),
	(162622326317372144, 73, '230c91785b961787', '4ae2e0e73f2a5b38', 'task:job/turn:4/tool:0', 'tool', 'delegate', 'manager', 'job', 0, 1798772184.0522661, 'failed', 0.030517578125, 'tool', NULL, NULL, 70, 74, NULL, NULL, NULL, NULL, NULL),
	(162622326317372144, 4, '4ae2e0e73f2a5b38', '53a5178d46b55ad2', 'task:job', 'task', 'job', 'manager', 'job', 0, 1798772183.97521, 'ok', 100.93092918395996, NULL, NULL, NULL, 5, 96, NULL, NULL, NULL, NULL, NULL),
	(162622326317372144, 76, '6833e89304d28c87', '4ae2e0e73f2a5b38', 'task:job/turn:5', 'call', 'scripted', 'manager', 'job', 0, 1798772184.0523224, 'ok', 8.119583129882812, NULL, NULL, '78e913b03f77da21', 7, 16, 81, 5, 'work', 8, 10),
	(162622326317372144, 84, 'c91d4e9da5889205', 'd27a9520492acd7b', 'task:job/turn:5/tool:0/turn:1', 'call', 'scripted', 'Writer', 'job', 1, 1798772184.0607026, 'ok', 4.976034164428711, NULL, NULL, '057f468b2d373250', 21, 90, NULL, 2, 'work', 85, 2),
	(162622326317372144, 82, 'd27a9520492acd7b', '4ae2e0e73f2a5b38', 'task:job/turn:5/tool:0', 'delegation', 'Writer', 'Writer', 'job', 1, 1798772184.0605874, 'ok', 5.129575729370117, NULL, 'Write the letter Expected output: One line', NULL, 83, 90, NULL, NULL, NULL, NULL, NULL),
	(162622326317372144, 91, 'c35a62fe066ee132', '4ae2e0e73f2a5b38', 'task:job/turn:6', 'call', 'scripted', 'manager', 'job', 0, 1798772184.0657663, 'ok', 10.250329971313477, NULL, NULL, '66f423f8bd5986a8', 7, 96, NULL, 6, 'work', 8, 12),
	(162622326317372144, 3, '53a5178d46b55ad2', NULL, '', 'run', 'crew', NULL, NULL, 0, 1798772183.9750855, 'ok', 101.13024711608887, NULL, NULL, NULL, 1, 96, NULL, NULL, NULL, NULL, NULL),
	(162622326885148996, 7, 'fe72e8e192277dd1', '453aeabfa0175ee4', 'task:labels/batch:0/turn:1', 'call', 'scripted', 'Sorter', 'labels', 0, 1798772184.1163244, 'ok', 15.233755111694336, NULL, NULL, 'd8ac9898a9f52083', 8, 15, NULL, 1, 'work', 9, 2),
	(162622327147836175, 49, 'f0532ddb66864f3f', 'ed0b7d89ef9b99cf', 'task:reply/guardrail:3.1', 'guardrail', 'guardrail', 'Clerk', 'reply', 0, 1798772184.2402997, 'ok', 7.290840148925781, NULL, NULL, NULL, NULL, 56, NULL, NULL, NULL, NULL, NULL),
	(162622326885148996, 17, '398296f07561f5eb', '453aeabfa0175ee4', 'task:labels/batch:0/try:2/turn:1', 'call', 'scripted', 'Sorter', 'labels', 0, 1798772184.1320245, 'ok', 8.294820785522461, NULL, NULL, '60804d7a51bfdcba', 8, 22, NULL, 2, 'correction', 18, 2),
	(162622326885148996, 6, '453aeabfa0175ee4', '27fc792cbbed6d02', 'task:labels/batch:0', 'batch', 'batch 0: items 0 to 2', 'Sorter', 'labels', 0, 1798772184.1162283, 'ok', 24.298667907714844, NULL, 'asked again for the items with ids 1', NULL, NULL, 24, NULL, NULL, NULL, NULL, NULL),
	(162622326885148996, 26, '5558dbc5b35ceb20', 'c502d2480e4a77c1', 'task:labels/batch:1/turn:1', 'call', 'scripted', 'Sorter', 'labels', 0, 1798772184.1406395, 'ok', 7.665157318115234, NULL, NULL, '7a87365b5cab95db', 8, 31, NULL, 3, 'work', 27, 2),
	(162622326885148996, 25, 'c502d2480e4a77c1', '27fc792cbbed6d02', 'task:labels/batch:1', 'batch', 'batch 1: item 3', 'Sorter', 'labels', 0, 1798772184.140551, 'ok', 7.935762405395508, NULL, NULL, NULL, NULL, 24, NULL, NULL, NULL, NULL, NULL),
	(162622326885148996, 4, '27fc792cbbed6d02', '71393133eaac2491', 'task:labels', 'task', 'labels', 'Sorter', 'labels', 0, 1798772184.115135, 'ok', 33.49733352661133, NULL, NULL, NULL, 5, 33, NULL, NULL, NULL, NULL, NULL),
	(162622326885148996, 36, '46b39cf1221c812d', 'bd04800269bdfe95', 'task:damaged/code', 'code', 'damaged', NULL, 'damaged', 0, 1798772184.148679, 'ok', 6.98089599609375, NULL, NULL, 'b20dae46bd2a0e2f', 37, 39, NULL, NULL, NULL, NULL, NULL),
	(162622326885148996, 34, 'bd04800269bdfe95', '71393133eaac2491', 'task:damaged', 'task', 'damaged', NULL, 'damaged', 0, 1798772184.1486516, 'ok', 10.533332824707031, NULL, NULL, NULL, 35, 39, NULL, NULL, NULL, NULL, NULL),
	(162622326885148996, 3, '71393133eaac2491', NULL, '', 'run', 'crew', NULL, NULL, 0, 1798772184.115036, 'ok', 44.19445991516113, NULL, NULL, NULL, 1, 39, NULL, NULL, NULL, NULL, NULL),
	(162622327147836175, 16, 'cd0f106ffa468777', 'ed0b7d89ef9b99cf', 'task:reply/guardrail:1.0', 'guardrail', 'is_polite', 'Clerk', 'reply', 0, 1798772184.1842215, 'ok', 19.741535186767578, NULL, NULL, '8ae55c272c26ccec', 17, 19, NULL, NULL, NULL, NULL, NULL),
	(162622327147836175, 6, 'fb67c3b3f0c20ef9', 'ed0b7d89ef9b99cf', 'task:reply/turn:1', 'call', 'scripted', 'Clerk', 'reply', 0, 1798772184.1752844, 'ok', 8.860111236572266, NULL, 'asked again: is_polite rejected it: Apologise first.', '0b3f65f9356edd7b', 7, 15, NULL, 1, 'work', 8, 2),
	(162622327147836175, 26, 'ae459292accc7e23', 'ed0b7d89ef9b99cf', 'task:reply/guardrail:2.0', 'guardrail', 'is_polite', 'Clerk', 'reply', 0, 1798772184.211956, 'ok', 7.058143615722656, NULL, NULL, '2887fd8943dd226f', 27, 29, NULL, NULL, NULL, NULL, NULL),
	(162622327147836175, 31, '42024fe85f09eac5', '209e05583f92ed06', 'task:reply/guardrail:2.1/turn:1', 'call', 'scripted', 'Clerk', 'reply', 0, 1798772184.221253, 'ok', 5.239725112915039, NULL, NULL, '4307be0361cd4a47', 32, 38, NULL, 3, 'guardrail', 33, 1),
	(162622327147836175, 30, '209e05583f92ed06', 'ed0b7d89ef9b99cf', 'task:reply/guardrail:2.1', 'guardrail', 'guardrail', 'Clerk', 'reply', 0, 1798772184.220477, 'ok', 6.274223327636719, NULL, NULL, NULL, NULL, 38, NULL, NULL, NULL, NULL, NULL),
	(162622327147836175, 20, '9bee0fd4ef56c12e', 'ed0b7d89ef9b99cf', 'task:reply/turn:2', 'call', 'scripted', 'Clerk', 'reply', 0, 1798772184.2068949, 'ok', 4.988670349121094, NULL, 'asked again: guardrail rejected it: It names no day.', '2d805cea476b614b', 7, 25, NULL, 2, 'correction', 8, 4),
	(162622327147836175, 39, '9a43acc5de91baf1', 'ed0b7d89ef9b99cf', 'task:reply/turn:3', 'call', 'scripted', 'Clerk', 'reply', 0, 1798772184.2268205, 'ok', 5.711793899536133, NULL, NULL, 'acd82b007eb62a5f', 7, 44, NULL, 4, 'correction', 8, 6),
	(162622327147836175, 45, 'c55a2d69675877e4', 'ed0b7d89ef9b99cf', 'task:reply/guardrail:3.0', 'guardrail', 'is_polite', 'Clerk', 'reply', 0, 1798772184.2326405, 'ok', 6.308555603027344, NULL, NULL, '53a3075dc00cd824', 46, 48, NULL, NULL, NULL, NULL, NULL),
	(162622327147836175, 50, '9e0f32f6c3308b67', 'f0532ddb66864f3f', 'task:reply/guardrail:3.1/turn:1', 'call', 'scripted', 'Clerk', 'reply', 0, 1798772184.2403917, 'ok', 7.097721099853516, NULL, NULL, '6f01487e4de5ab4e', 32, 56, NULL, 5, 'guardrail', 51, 1),
	(162622327147836175, 4, 'ed0b7d89ef9b99cf', 'acaa0bf852702fa7', 'task:reply', 'task', 'reply', 'Clerk', 'reply', 0, 1798772184.1751568, 'ok', 72.4794864654541, NULL, NULL, NULL, 5, 44, NULL, NULL, NULL, NULL, NULL),
	(162622327147836175, 3, 'acaa0bf852702fa7', NULL, '', 'run', 'crew', NULL, NULL, 0, 1798772184.1750803, 'ok', 72.59440422058105, NULL, NULL, NULL, 1, 44, NULL, NULL, NULL, NULL, NULL),
	(162622327503412089, 9, '2b420aa6923dc006', 'dd4b981dc575c72d', 'record:7c918b9f1008f8e4.1/crew:14b90a6056a7b246.1/task:greeter/turn:1', 'call', 'scripted', 'Greeter', 'greeter', 0, 1798772184.2628202, 'ok', 8.042335510253906, NULL, NULL, '3e15c8d880322dd3', 10, 18, NULL, 1, 'work', 11, 2),
	(162622327503412089, 7, 'dd4b981dc575c72d', 'a3968dac768c4c2f', 'record:7c918b9f1008f8e4.1/crew:14b90a6056a7b246.1/task:greeter', 'task', 'greeter', 'Greeter', 'greeter', 0, 1798772184.2627115, 'ok', 8.232831954956055, NULL, NULL, NULL, 8, 18, NULL, NULL, NULL, NULL, NULL),
	(162622327503412089, 5, 'a3968dac768c4c2f', '5632ed9dab2370cc', 'record:7c918b9f1008f8e4.1/crew:14b90a6056a7b246.1', 'crew', 'Greeter', NULL, NULL, 0, 1798772184.2625349, 'ok', 8.435726165771484, NULL, NULL, NULL, 6, 18, NULL, NULL, NULL, NULL, NULL),
	(162622327503412089, 4, '5632ed9dab2370cc', 'a04c951108b1f6fe', 'record:7c918b9f1008f8e4.1', 'record', 'part', NULL, NULL, 0, 1798772184.2612822, 'ok', 9.905338287353516, NULL, NULL, NULL, NULL, 2, NULL, NULL, NULL, NULL, NULL),
	(162622327503412089, 19, '9f4e018fa185cf84', 'a04c951108b1f6fe', 'call:36ad3133f9af8e84.1/turn:1', 'call', 'scripted', NULL, NULL, 0, 1798772184.275262, 'ok', 19.129514694213867, NULL, NULL, '9da2578c8034f6d1', 10, 26, NULL, 1, 'direct', 20, 1),
	(162622327503412089, 27, '4b7fa6427e01e5a9', 'a04c951108b1f6fe', 'call:aeea0ec11ac256d9.1/turn:1', 'call', 'scripted', NULL, NULL, 0, 1798772184.3007088, 'ok', 3.598928451538086, NULL, NULL, 'bd80354378ba3fbf', 28, 34, NULL, 2, 'direct', 29, 1),
	(162622327503412089, 35, '7f180dc3dede757f', 'a04c951108b1f6fe', 'call:fbdc089de9bd9768.1/turn:1', 'call', 'scripted', NULL, NULL, 0, 1798772184.3072963, 'ok', 3.7348270416259766, NULL, NULL, '0ebde4b444c18f07', 36, 42, NULL, 3, 'direct', 37, 1),
	(162622327503412089, 43, 'e800fb800031280d', 'a04c951108b1f6fe', 'call:aeea0ec11ac256d9.2/turn:1', 'call', 'scripted', NULL, NULL, 0, 1798772184.3162193, 'ok', 7.274866104125977, NULL, NULL, 'bd80354378ba3fbf', 28, 34, NULL, 4, 'direct', 29, 1),
	(162622327503412089, 3, 'a04c951108b1f6fe', NULL, '', 'run', 'job', NULL, NULL, 0, 1798772184.2594569, 'ok', 119.72451210021973, NULL, NULL, NULL, 1, 2, NULL, NULL, NULL, NULL, NULL),
	(162622348578327875, 28, '90e481eed237a182', 'e15627cc0c587075', 'task:settle', 'task', 'settle', NULL, 'settle', 0, 1798772189.3031085, 'paused', 56.34641647338867, NULL, 'May Clerk call refund?', NULL, 24, NULL, NULL, NULL, NULL, NULL, NULL),
	(162622327503412089, 45, '2b3cd2acf65d9730', 'a04c951108b1f6fe', 'call:72e94f56c1b9d56b.1/turn:1', 'call', 'scripted', NULL, NULL, 0, 1798772184.3254573, 'ok', 8.130788803100586, NULL, 'asked again: there is no JSON in it', 'a90b7d7aef57e6fa', 28, 26, NULL, 5, 'direct', 46, 2),
	(162622327503412089, 52, '22cbadb04b64fcbe', 'a04c951108b1f6fe', 'call:72e94f56c1b9d56b.1/turn:2', 'call', 'scripted', NULL, NULL, 0, 1798772184.333734, 'ok', 4.55164909362793, NULL, NULL, 'abc97e2732387805', 28, 57, NULL, 6, 'correction', 46, 4),
	(162622327503412089, 58, 'cfb654693a73194f', 'a04c951108b1f6fe', 'call:2a9f21ebacba49ca.1/turn:1', 'call', 'scripted', NULL, NULL, 0, 1798772184.3460667, 'ok', 3.826141357421875, NULL, NULL, '99ac23dee70f0d66', 28, 34, NULL, 7, 'direct', 59, 1),
	(162622327503412089, 69, 'f0976239426b3de6', '220e740b7002984e', 'crew:6ddddde9e832d55f.1/task:summary/turn:1', 'call', 'scripted', 'Analyst', 'summary', 0, 1798772184.3603063, 'ok', 5.534887313842773, NULL, NULL, '0723e8f6cf8bd73f', 10, 77, NULL, 1, 'work', 70, 2),
	(162622327503412089, 67, '220e740b7002984e', '34f5dc2b7e745648', 'crew:6ddddde9e832d55f.1/task:summary', 'task', 'summary', 'Analyst', 'summary', 0, 1798772184.3601782, 'ok', 5.751609802246094, NULL, NULL, NULL, 68, 77, NULL, NULL, NULL, NULL, NULL),
	(162622327503412089, 80, '9cff4f821e97e3a5', '67b56455e8f4f8e7', 'crew:6ddddde9e832d55f.1/task:risk/turn:1', 'call', 'scripted', 'Lawyer', 'risk', 0, 1798772184.36607, 'ok', 3.5843849182128906, NULL, NULL, '9d3b3f0e7a1f26b9', 10, 88, NULL, 1, 'work', 81, 2),
	(162622327503412089, 78, '67b56455e8f4f8e7', '34f5dc2b7e745648', 'crew:6ddddde9e832d55f.1/task:risk', 'task', 'risk', 'Lawyer', 'risk', 0, 1798772184.3659515, 'ok', 3.772735595703125, NULL, NULL, NULL, 79, 88, NULL, NULL, NULL, NULL, NULL),
	(162622327503412089, 91, '0062703cc1f827c8', 'b099959a199577c3', 'crew:6ddddde9e832d55f.1/task:reply/turn:1', 'call', 'scripted', 'Writer', 'reply', 0, 1798772184.3698723, 'ok', 8.389711380004883, NULL, NULL, '5fddaeb64a611bd8', 10, 99, NULL, 1, 'work', 92, 2),
	(162622327503412089, 89, 'b099959a199577c3', '34f5dc2b7e745648', 'crew:6ddddde9e832d55f.1/task:reply', 'task', 'reply', 'Writer', 'reply', 0, 1798772184.3697472, 'ok', 8.588075637817383, NULL, NULL, NULL, 90, 99, NULL, NULL, NULL, NULL, NULL),
	(162622327503412089, 65, '34f5dc2b7e745648', 'a04c951108b1f6fe', 'crew:6ddddde9e832d55f.1', 'crew', 'sequential', NULL, NULL, 0, 1798772184.3600595, 'ok', 18.33057403564453, NULL, NULL, NULL, 66, 99, NULL, NULL, NULL, NULL, NULL),
	(162622328072026895, 6, '0769f4afabbb667c', '0a766f91d449c675', 'task:reply/turn:1', 'call', 'scripted', 'Clerk', 'reply', 0, 1798772184.3934684, 'ok', 7.762670516967773, NULL, NULL, '2583c73dcad8def9', 7, 16, 17, 1, 'work', 8, 2),
	(162622328072026895, 23, 'c1e2863e4a4add26', '9c1866cc7667982c', 'task:reply/turn:1/tool:1/turn:1', 'call', 'scripted', 'Porter', 'reply', 1, 1798772184.4017057, 'ok', 8.218050003051758, NULL, NULL, 'd17f155ba1fd77c8', 24, 34, NULL, 1, 'work', 25, 2),
	(162622328072026895, 21, '9c1866cc7667982c', '0a766f91d449c675', 'task:reply/turn:1/tool:1', 'delegation', 'Porter', 'Porter', 'reply', 1, 1798772184.401592, 'failed', 8.401870727539062, 'orchestration', 'Price the vase Expected output: One line', NULL, 22, NULL, NULL, NULL, NULL, NULL, NULL),
	(162622328072026895, 18, '8dc14c7b386b5b36', '0a766f91d449c675', 'task:reply/turn:1/tool:0', 'tool', 'courier', 'Clerk', 'reply', 0, 1798772184.4014363, 'failed', 6.852626800537109, 'tool', NULL, 'bff70414ebc5fde4', 19, 31, 32, NULL, 'once', NULL, NULL),
	(162622328072026895, 37, 'b19bfba6441881ee', '0a766f91d449c675', 'task:reply/turn:2', 'call', 'scripted', 'Clerk', 'reply', 0, 1798772184.4120817, 'ok', 11.4288330078125, NULL, NULL, 'd108b31f6bce3a41', 7, 43, NULL, 2, 'work', 8, 5),
	(162622328072026895, 4, '0a766f91d449c675', '31f7d94e22fcbf7c', 'task:reply', 'task', 'reply', 'Clerk', 'reply', 0, 1798772184.3932066, 'ok', 30.44891357421875, 'orchestration', NULL, NULL, 5, 43, NULL, NULL, NULL, NULL, NULL),
	(162622328072026895, 3, '31f7d94e22fcbf7c', NULL, '', 'run', 'crew', NULL, NULL, 0, 1798772184.3931327, 'degraded', 30.556440353393555, NULL, NULL, NULL, 1, 43, NULL, NULL, NULL, NULL, NULL),
	(162622328255192609, 6, '3f641fa6d503d0a8', '93cbc3fd08d3f664', 'task:summary/turn:1', 'call', 'scripted', 'Analyst', 'summary', 0, 1798772184.4345183, 'ok', 3.4313201904296875, NULL, NULL, '174c2712d6f30b34', 7, 15, NULL, 1, 'work', 8, 2),
	(162622328255192609, 4, '93cbc3fd08d3f664', '3321ed1f2dc5fb9b', 'task:summary', 'task', 'summary', 'Analyst', 'summary', 0, 1798772184.4341795, 'ok', 3.832578659057617, NULL, NULL, NULL, 5, 15, NULL, NULL, NULL, NULL, NULL),
	(162622328255192609, 18, '8168ed37bfe5e4c6', '65cac8cec283c203', 'task:reply/turn:1', 'call', 'scripted', 'Clerk', 'reply', 0, 1798772184.4381757, 'ok', 3.220796585083008, NULL, NULL, '5fcf60c6fe82d3fa', 19, 27, 28, 1, 'work', 20, 2),
	(162622328255192609, 29, '53ee088989de2237', '65cac8cec283c203', 'task:reply/turn:1/tool:0', 'tool', 'send_mail', 'Clerk', 'reply', 0, 1798772184.441525, 'ok', 1.705169677734375, NULL, NULL, 'fd2a7576e90173ac', 30, 32, NULL, NULL, 'once', NULL, NULL),
	(162622328255192609, 33, 'bb89066b7545e0f8', '65cac8cec283c203', 'task:reply/turn:2', 'call', 'scripted', 'Clerk', 'reply', 0, 1798772184.4444232, 'ok', 2.115488052368164, NULL, NULL, '1b69bd55201bd96a', 19, 37, NULL, 2, 'work', 20, 4),
	(162622328255192609, 16, '65cac8cec283c203', '3321ed1f2dc5fb9b', 'task:reply', 'task', 'reply', 'Clerk', 'reply', 0, 1798772184.4380305, 'ok', 8.653640747070312, NULL, NULL, NULL, 17, 37, NULL, NULL, NULL, NULL, NULL),
	(162622328255192609, 3, '3321ed1f2dc5fb9b', NULL, '', 'run', 'crew', NULL, NULL, 0, 1798772184.4341145, 'ok', 12.601375579833984, NULL, NULL, NULL, 1, 37, NULL, NULL, NULL, NULL, NULL),
	(162622328339580812, 4, '83e208e0a5337a2b', '5b8d00d91fe6ccf7', 'task:summary', 'task', 'summary', 'Analyst', 'summary', 0, 1798772184.4541852, 'ok', 1.2662410736083984, NULL, NULL, NULL, 5, 11, NULL, NULL, NULL, NULL, NULL),
	(162622328339580812, 6, 'd100b85fe3ea1afe', '83e208e0a5337a2b', 'task:summary/turn:1', 'call', 'scripted', 'Analyst', 'summary', 0, 1798772184.4542918, 'ok', 0.48351287841796875, NULL, 'reused from run before_rerun', '174c2712d6f30b34', 7, 11, NULL, 1, 'work', 8, 2),
	(162622328339580812, 14, 'b72d2fab8b577fde', 'c9e5d1c4d9a04d15', 'task:reply/turn:1', 'call', 'scripted', 'Clerk', 'reply', 0, 1798772184.4556184, 'ok', 3.9794445037841797, NULL, NULL, '14eca0bb38724c78', 15, 23, 24, 1, 'work', 16, 2),
	(162622328339580812, 25, '3d3f1bf151910287', 'c9e5d1c4d9a04d15', 'task:reply/turn:1/tool:0', 'tool', 'send_mail', 'Clerk', 'reply', 0, 1798772184.4597445, 'ok', 1.2891292572021484, NULL, 'reused from run before_rerun', 'fd2a7576e90173ac', 26, 27, NULL, NULL, 'once', NULL, NULL),
	(162622328339580812, 28, '1d3ab2eb12581025', 'c9e5d1c4d9a04d15', 'task:reply/turn:2', 'call', 'scripted', 'Clerk', 'reply', 0, 1798772184.4613962, 'ok', 2.768993377685547, NULL, NULL, '1b547f17dc62640c', 15, 32, NULL, 2, 'work', 16, 4),
	(162622328339580812, 12, 'c9e5d1c4d9a04d15', '5b8d00d91fe6ccf7', 'task:reply', 'task', 'reply', 'Clerk', 'reply', 0, 1798772184.4554744, 'ok', 8.778095245361328, NULL, NULL, NULL, 13, 32, NULL, NULL, NULL, NULL, NULL),
	(162622328339580812, 3, '5b8d00d91fe6ccf7', NULL, '', 'run', 'crew', NULL, NULL, 0, 1798772184.4541183, 'ok', 10.160207748413086, NULL, NULL, NULL, 1, 32, NULL, NULL, NULL, NULL, NULL),
	(162622328426125706, 6, '8c2561cf56529989', 'e0204f4e7e07c96c', 'task:reply/turn:1', 'call', 'scripted', 'Clerk', 'reply', 0, 1798772184.475591, 'ok', 4.2934417724609375, NULL, NULL, '04aef3bea2bbf96b', 7, 15, 16, 1, 'work', 8, 2),
	(162622328426125706, 17, 'b7c29f0bb4c5bfb2', 'e0204f4e7e07c96c', 'task:reply/turn:1/tool:0', 'tool', 'send_mail', 'Clerk', 'reply', 0, 1798772184.480007, 'ok', 3.487825393676758, NULL, NULL, 'fd2a7576e90173ac', 18, 20, NULL, NULL, 'once', NULL, NULL),
	(162622328426125706, 21, '1f175a5cee804585', 'e0204f4e7e07c96c', 'task:reply/turn:2', 'call', 'scripted', 'Clerk', 'reply', 0, 1798772184.4908984, 'failed', 5.652189254760742, 'provider', 'scripted at http://127.0.0.1:36669/v1/chat/completions failed: HTTP 400: the model is away', 'd5b6e0139f53aae7', 7, NULL, 25, 2, 'work', 8, 4),
	(162622328426125706, 4, 'e0204f4e7e07c96c', '5678ebb70d97d2fd', 'task:reply', 'task', 'reply', 'Clerk', 'reply', 0, 1798772184.4754415, 'failed', 21.12603187561035, 'provider', 'scripted at http://127.0.0.1:36669/v1/chat/completions failed: HTTP 400: the model is away', NULL, 5, NULL, NULL, NULL, NULL, NULL, NULL),
	(162622328426125706, 3, '5678ebb70d97d2fd', NULL, '', 'run', 'crew', NULL, NULL, 0, 1798772184.4753785, 'failed', 21.22044563293457, 'provider', 'scripted at http://127.0.0.1:36669/v1/chat/completions failed: HTTP 400: the model is away', NULL, 1, NULL, NULL, NULL, NULL, NULL, NULL),
	(162622328569974971, 6, '636b82ac41572342', '4f0f5870b8561fa6', 'task:reply/turn:1', 'call', 'scripted', 'Clerk', 'reply', 0, 1798772184.5099134, 'ok', 6.190776824951172, NULL, NULL, '6ff6e3e4834ca597', 7, 15, 16, 1, 'work', 8, 2),
	(162622328569974971, 17, '98dbabdc0f1f89e0', '4f0f5870b8561fa6', 'task:reply/turn:1/tool:0', 'tool', 'look_up', 'Clerk', 'reply', 0, 1798772184.5162368, 'ok', 1.70135498046875, NULL, NULL, 'bff70414ebc5fde4', 18, 20, NULL, NULL, NULL, NULL, NULL),
	(162622328569974971, 21, '6337c4dcd4b1c973', '4f0f5870b8561fa6', 'task:reply/turn:2', 'call', 'scripted', 'Clerk', 'reply', 0, 1798772184.5240343, 'ok', 7.375478744506836, NULL, NULL, '9ca96fefb520305e', 7, 15, 25, 2, 'work', 8, 4),
	(162622328569974971, 28, '987c6adc7fe67e4e', '4f0f5870b8561fa6', 'task:reply/turn:2/tool:1', 'tool', 'send_mail', 'Clerk', 'reply', 0, 1798772184.5317442, 'ok', 7.358789443969727, NULL, NULL, 'fd2a7576e90173ac', 29, 31, NULL, NULL, 'once', NULL, NULL),
	(162622328569974971, 26, 'f108cb35344e858b', '4f0f5870b8561fa6', 'task:reply/turn:2/tool:0/approval', 'approval', 'May Clerk call refund?', 'Clerk', 'reply', 0, 1798772184.5316532, 'ok', 0.03981590270996094, NULL, 'a person''s decision: deny', 'd8d7902328e90824', 27, 32, NULL, NULL, 'call', NULL, NULL),
	(162622329024434019, 5, '4bd8921bad06f2c2', 'aea6f2fd6d739fe6', 'decision:1/turn:1', 'call', 'scripted', 'manager', NULL, 0, 1798772184.6201, 'ok', 20.319223403930664, NULL, NULL, '64d22ac003289da1', 6, 13, NULL, 1, 'decision', 7, 2),
	(162622328569974971, 42, 'ee9a5567cf7750c3', '4f0f5870b8561fa6', 'task:reply/turn:3', 'call', 'scripted', 'Clerk', 'reply', 0, 1798772184.5635817, 'ok', 5.506038665771484, NULL, NULL, 'd4500a72c41e67f4', 43, 47, 57, 3, 'work', 44, 7),
	(162622328569974971, 58, '3ecf2331cb851ef3', '4f0f5870b8561fa6', 'task:reply/turn:3/tool:0/approval', 'approval', 'May Clerk call refund?', 'Clerk', 'reply', 0, 1798772184.5692277, 'paused', 0.050067901611328125, NULL, 'May Clerk call refund?', '8573139c241076d2', 59, NULL, NULL, NULL, 'call', NULL, NULL),
	(162622328569974971, 4, '4f0f5870b8561fa6', '0c8225e537abaec6', 'task:reply', 'task', 'reply', 'Clerk', 'reply', 0, 1798772184.509756, 'paused', 59.528350830078125, NULL, 'May Clerk call refund?', NULL, 36, NULL, NULL, NULL, NULL, NULL, NULL),
	(162622328569974971, 3, '0c8225e537abaec6', NULL, '', 'run', 'crew', NULL, NULL, 0, 1798772184.5096936, 'paused', 59.60822105407715, NULL, 'May Clerk call refund?', NULL, 34, NULL, NULL, NULL, NULL, NULL, NULL),
	(162622328864361201, 6, '8549e38a866c9b73', '577b322b58138475', 'task:reply/turn:1', 'call', 'scripted', 'Clerk', 'reply', 0, 1798772184.580093, 'ok', 7.600069046020508, NULL, NULL, '6ff6e3e4834ca597', 7, 15, 16, 1, 'work', 8, 2),
	(162622328864361201, 17, '9f9789e8f8162398', '577b322b58138475', 'task:reply/turn:1/tool:0', 'tool', 'look_up', 'Clerk', 'reply', 0, 1798772184.5878155, 'ok', 1.844167709350586, NULL, NULL, 'bff70414ebc5fde4', 18, 20, NULL, NULL, NULL, NULL, NULL),
	(162622328864361201, 21, '86a10c91f1cb7581', '577b322b58138475', 'task:reply/turn:2', 'call', 'scripted', 'Clerk', 'reply', 0, 1798772184.5909693, 'ok', 4.065275192260742, NULL, NULL, '9ca96fefb520305e', 7, 15, 25, 2, 'work', 8, 4),
	(162622328864361201, 28, '7bf99dd299d13932', '577b322b58138475', 'task:reply/turn:2/tool:1', 'tool', 'send_mail', 'Clerk', 'reply', 0, 1798772184.5953195, 'ok', 3.4482479095458984, NULL, NULL, 'fd2a7576e90173ac', 29, 31, NULL, NULL, 'once', NULL, NULL),
	(162622328864361201, 4, '577b322b58138475', 'acbb1e923bbc8c57', 'task:reply', 'task', 'reply', 'Clerk', 'reply', 0, 1798772184.5799322, 'paused', 20.769596099853516, NULL, 'May Clerk call refund?', NULL, 5, NULL, NULL, NULL, NULL, NULL, NULL),
	(162622328864361201, 3, 'acbb1e923bbc8c57', NULL, '', 'run', 'crew', NULL, NULL, 0, 1798772184.5798728, 'paused', 20.85089683532715, NULL, 'May Clerk call refund?', NULL, 1, NULL, NULL, NULL, NULL, NULL, NULL),
	(162622328864361201, 26, 'c802e3f59d40be8f', '577b322b58138475', 'task:reply/turn:2/tool:0/approval', 'approval', 'May Clerk call refund?', 'Clerk', 'reply', 0, 1798772184.5952327, 'ok', 0.041484832763671875, NULL, 'a person''s decision: edit', 'd8d7902328e90824', 27, 32, NULL, NULL, 'call', NULL, NULL),
	(162622329024434019, 4, 'aea6f2fd6d739fe6', 'a5e470f23a0866a2', 'decision:1', 'decision', 'run triage, then review', 'manager', NULL, 0, 1798772184.6200867, 'ok', 20.450830459594727, NULL, 'as scripted', NULL, NULL, 15, NULL, NULL, NULL, NULL, NULL),
	(162622329024434019, 18, 'b412d5723fa364ef', 'cd608011a21e36e6', 'task:triage/turn:1', 'call', 'scripted', 'Sorter', 'triage', 0, 1798772184.6407132, 'ok', 7.309198379516602, NULL, NULL, 'ea19f98d35920a09', 19, 27, NULL, 1, 'work', 20, 2),
	(162622329024434019, 16, 'cd608011a21e36e6', 'a5e470f23a0866a2', 'task:triage', 'task', 'triage', 'Sorter', 'triage', 0, 1798772184.6405933, 'ok', 7.508039474487305, NULL, NULL, NULL, 17, 27, NULL, NULL, NULL, NULL, NULL),
	(162622329024434019, 29, '416d3a1ccba32d49', '2ed84239c655f944', 'decision:2/turn:1', 'call', 'scripted', 'manager', NULL, 0, 1798772184.6481802, 'ok', 12.557268142700195, NULL, NULL, '312e1b51d5cf0963', 30, 34, NULL, 2, 'decision', 7, 4),
	(162622329024434019, 28, '2ed84239c655f944', 'a5e470f23a0866a2', 'decision:2', 'decision', 'run technical, then review', 'manager', NULL, 0, 1798772184.6481671, 'ok', 12.686014175415039, NULL, 'as scripted', NULL, NULL, 36, NULL, NULL, NULL, NULL, NULL),
	(162622329024434019, 39, '8e808aa7c1ce5071', 'ac395ab5f3fd022d', 'task:technical/turn:1', 'call', 'scripted', 'Technician', 'technical', 0, 1798772184.6610153, 'ok', 5.272388458251953, NULL, NULL, '8fb0b05e958de8aa', 19, 47, NULL, 1, 'work', 40, 2),
	(162622329024434019, 37, 'ac395ab5f3fd022d', 'a5e470f23a0866a2', 'task:technical', 'task', 'technical', 'Technician', 'technical', 0, 1798772184.6609037, 'ok', 5.466699600219727, NULL, NULL, NULL, 38, 47, NULL, NULL, NULL, NULL, NULL),
	(162622329024434019, 49, '1b67b9b7c17deee4', 'f69e2a495a28f6aa', 'decision:3/turn:1', 'call', 'scripted', 'manager', NULL, 0, 1798772184.6664863, 'ok', 8.255720138549805, NULL, NULL, '947477a53075b86d', 30, 53, NULL, 3, 'decision', 7, 6),
	(162622329024434019, 48, 'f69e2a495a28f6aa', 'a5e470f23a0866a2', 'decision:3', 'decision', 'run billing, then review', 'manager', NULL, 0, 1798772184.6664724, 'ok', 8.407354354858398, NULL, 'as scripted', NULL, NULL, 55, NULL, NULL, NULL, NULL, NULL),
	(162622329024434019, 58, '8a1eab87acebe85f', '0f3026692ddabcc0', 'task:billing/turn:1', 'call', 'scripted', 'Accountant', 'billing', 0, 1798772184.6751256, 'ok', 13.211965560913086, NULL, NULL, 'e5dd39f12dd49a94', 59, 68, 69, 1, 'work', 60, 2),
	(162622329024434019, 72, '79f6a2e4bd9e352f', '9fcaf34a08eadc68', 'task:billing/turn:1/tool:0/turn:1', 'call', 'scripted', 'Clerk', 'billing', 1, 1798772184.6886723, 'ok', 16.35575294494629, NULL, NULL, '3ca9fd5e63d0fa69', 73, 68, 81, 1, 'work', 74, 2),
	(162622329024434019, 82, 'e9b484bd39615a01', '9fcaf34a08eadc68', 'task:billing/turn:1/tool:0/turn:1/tool:0', 'tool', 'look_up', 'Clerk', 'billing', 1, 1798772184.705142, 'ok', 14.121055603027344, NULL, NULL, 'bff70414ebc5fde4', 83, 85, NULL, NULL, NULL, NULL, NULL),
	(162622329024434019, 86, '6773829941909885', '9fcaf34a08eadc68', 'task:billing/turn:1/tool:0/turn:2', 'call', 'scripted', 'Clerk', 'billing', 1, 1798772184.7271838, 'ok', 4.681825637817383, NULL, NULL, '2f8ef5453d3493b1', 73, 68, 90, 2, 'work', 74, 4),
	(162622329024434019, 70, '9fcaf34a08eadc68', '0f3026692ddabcc0', 'task:billing/turn:1/tool:0', 'delegation', 'Clerk', 'Clerk', 'billing', 1, 1798772184.6885037, 'paused', 51.924943923950195, NULL, 'Pay the money back Expected output: One line Leave alone: The vase', NULL, 71, NULL, NULL, NULL, NULL, NULL, NULL),
	(162622329024434019, 91, 'fb5cfe16f3da75c9', '9fcaf34a08eadc68', 'task:billing/turn:1/tool:0/turn:2/tool:0/approval', 'approval', 'May Clerk call refund?', 'Clerk', 'billing', 1, 1798772184.73204, 'paused', 0.034809112548828125, NULL, 'May Clerk call refund?', 'd8d7902328e90824', 92, NULL, NULL, NULL, 'call', NULL, NULL),
	(162622329024434019, 93, 'acf3f0a98fe2ab35', '9fcaf34a08eadc68', 'task:billing/turn:1/tool:0/turn:2/tool:1', 'tool', 'send_mail', 'Clerk', 'billing', 1, 1798772184.732119, 'ok', 6.779670715332031, NULL, NULL, 'fd2a7576e90173ac', 94, 96, NULL, NULL, 'once', NULL, NULL),
	(162622329024434019, 56, '0f3026692ddabcc0', 'a5e470f23a0866a2', 'task:billing', 'task', 'billing', 'Accountant', 'billing', 0, 1798772184.674937, 'paused', 65.50383567810059, NULL, 'May Clerk call refund?', NULL, 57, NULL, NULL, NULL, NULL, NULL, NULL),
	(162622329024434019, 3, 'a5e470f23a0866a2', NULL, '', 'run', 'desk', NULL, NULL, 0, 1798772184.6198835, 'paused', 120.57948112487793, NULL, 'May Clerk call refund?', NULL, 1, NULL, NULL, NULL, NULL, NULL, NULL),
	(162622329570023636, 6, '8515846987080a9b', '8d6a96a351f5a9b9', 'task:reply/turn:1', 'call', 'scripted', 'Clerk', 'reply', 0, 1798772184.7593646, 'ok', 5.290985107421875, NULL, NULL, '0b3f65f9356edd7b', 7, 15, NULL, 1, 'work', 8, 2),
	(162622329928057215, 55, '47607d3420cccd58', '36a30b89a6a93a04', 'crew:1ef96ac91652e6db.1/task:reply/turn:1', 'call', 'scripted', 'Clerk', 'reply', 0, 1798772184.92945, 'ok', 6.366252899169922, NULL, NULL, '6ff6e3e4834ca597', 56, 2, 64, 1, 'work', 57, 2),
	(162622329570023636, 16, '076f674dd38f7efd', '8d6a96a351f5a9b9', 'task:reply/approval:1', 'approval', 'Is this output of ''reply'' right?', 'Clerk', 'reply', 0, 1798772184.7647424, 'ok', 0.04100799560546875, NULL, 'a person''s decision: deny', '8312a1628a6698f6', 15, 17, NULL, NULL, 'output', NULL, NULL),
	(162622329928057215, 65, '7c73fe72d97a209f', '36a30b89a6a93a04', 'crew:1ef96ac91652e6db.1/task:reply/turn:1/tool:0', 'tool', 'look_up', 'Clerk', 'reply', 0, 1798772184.9359455, 'ok', 3.9968490600585938, NULL, NULL, 'bff70414ebc5fde4', 66, 68, NULL, NULL, NULL, NULL, NULL),
	(162622329570023636, 24, 'e5c3ac19725a99d1', '8d6a96a351f5a9b9', 'task:reply/turn:2', 'call', 'scripted', 'Clerk', 'reply', 0, 1798772184.8044043, 'ok', 8.493185043334961, NULL, NULL, 'c368015a47168552', 25, 35, NULL, 2, 'correction', 26, 4),
	(162622329570023636, 36, '4fd5dcd132a94882', '8d6a96a351f5a9b9', 'task:reply/approval:2', 'approval', 'Is this output of ''reply'' right?', 'Clerk', 'reply', 0, 1798772184.812973, 'paused', 0.043392181396484375, NULL, 'Is this output of ''reply'' right?', '3799950717e8d885', 35, NULL, NULL, NULL, 'output', NULL, NULL),
	(162622329570023636, 4, '8d6a96a351f5a9b9', '230d13d4ba7f3c66', 'task:reply', 'task', 'reply', 'Clerk', 'reply', 0, 1798772184.75924, 'paused', 53.78270149230957, NULL, 'Is this output of ''reply'' right?', NULL, 21, NULL, NULL, NULL, NULL, NULL, NULL),
	(162622329570023636, 3, '230d13d4ba7f3c66', NULL, '', 'run', 'crew', NULL, NULL, 0, 1798772184.759173, 'paused', 53.8630485534668, NULL, 'Is this output of ''reply'' right?', NULL, 19, NULL, NULL, NULL, NULL, NULL, NULL),
	(162622329928057215, 4, '5a3166a93d867f97', '643903f2054fd8c7', 'call:36ad3133f9af8e84.1/turn:1', 'call', 'scripted', NULL, NULL, 0, 1798772184.840804, 'ok', 7.802248001098633, NULL, NULL, '9da2578c8034f6d1', 5, 12, NULL, 1, 'direct', 6, 1),
	(162622329928057215, 13, 'ba6f6805b88b2172', '643903f2054fd8c7', 'call:aeea0ec11ac256d9.1/turn:1', 'call', 'scripted', NULL, NULL, 0, 1798772184.8549285, 'ok', 7.428646087646484, NULL, NULL, 'bd80354378ba3fbf', 14, 20, NULL, 2, 'direct', 15, 1),
	(162622329928057215, 21, '077a3d330fe32ae8', '643903f2054fd8c7', 'call:fbdc089de9bd9768.1/turn:1', 'call', 'scripted', NULL, NULL, 0, 1798772184.8719165, 'ok', 9.663581848144531, NULL, NULL, '0ebde4b444c18f07', 22, 28, NULL, 3, 'direct', 23, 1),
	(162622329928057215, 29, '1df859e824c55211', '643903f2054fd8c7', 'call:aeea0ec11ac256d9.2/turn:1', 'call', 'scripted', NULL, NULL, 0, 1798772184.8836257, 'ok', 4.258632659912109, NULL, NULL, 'bd80354378ba3fbf', 14, 20, NULL, 4, 'direct', 15, 1),
	(162622329928057215, 31, '5f16d889fdc9b188', '643903f2054fd8c7', 'call:72e94f56c1b9d56b.1/turn:1', 'call', 'scripted', NULL, NULL, 0, 1798772184.8909774, 'ok', 8.138895034790039, NULL, 'asked again: there is no JSON in it', 'a90b7d7aef57e6fa', 14, 12, NULL, 5, 'direct', 32, 2),
	(162622329928057215, 38, '566522b0aaf152da', '643903f2054fd8c7', 'call:72e94f56c1b9d56b.1/turn:2', 'call', 'scripted', NULL, NULL, 0, 1798772184.8992362, 'ok', 7.903099060058594, NULL, NULL, 'abc97e2732387805', 14, 43, NULL, 6, 'correction', 32, 4),
	(162622329928057215, 44, 'a2d4c48984122c81', '643903f2054fd8c7', 'call:2a9f21ebacba49ca.1/turn:1', 'call', 'scripted', NULL, NULL, 0, 1798772184.9119089, 'ok', 10.776519775390625, NULL, NULL, '99ac23dee70f0d66', 14, 20, NULL, 7, 'direct', 45, 1),
	(162622329928057215, 69, 'fa256cae31f6d1b6', '36a30b89a6a93a04', 'crew:1ef96ac91652e6db.1/task:reply/turn:2', 'call', 'scripted', 'Clerk', 'reply', 0, 1798772184.9420044, 'ok', 4.660844802856445, NULL, NULL, '9ca96fefb520305e', 56, 2, 73, 2, 'work', 57, 4),
	(162622329928057215, 74, '0d9d5217e1a10135', '36a30b89a6a93a04', 'crew:1ef96ac91652e6db.1/task:reply/turn:2/tool:0/approval', 'approval', 'May Clerk call refund?', 'Clerk', 'reply', 0, 1798772184.9468818, 'paused', 0.053882598876953125, NULL, 'May Clerk call refund?', 'd8d7902328e90824', 75, NULL, NULL, NULL, 'call', NULL, NULL),
	(162622329928057215, 76, '999a5914323905f9', '36a30b89a6a93a04', 'crew:1ef96ac91652e6db.1/task:reply/turn:2/tool:1', 'tool', 'send_mail', 'Clerk', 'reply', 0, 1798772184.946993, 'ok', 4.25267219543457, NULL, NULL, 'fd2a7576e90173ac', 77, 79, NULL, NULL, 'once', NULL, NULL),
	(162622329928057215, 53, '36a30b89a6a93a04', '630f606374a2e121', 'crew:1ef96ac91652e6db.1/task:reply', 'task', 'reply', 'Clerk', 'reply', 0, 1798772184.929216, 'paused', 24.25861358642578, NULL, 'May Clerk call refund?', NULL, 54, NULL, NULL, NULL, NULL, NULL, NULL),
	(162622329928057215, 51, '630f606374a2e121', '643903f2054fd8c7', 'crew:1ef96ac91652e6db.1', 'crew', 'crew', NULL, NULL, 0, 1798772184.92909, 'paused', 24.40667152404785, NULL, 'May Clerk call refund?', NULL, 52, NULL, NULL, NULL, NULL, NULL, NULL),
	(162622329928057215, 3, '643903f2054fd8c7', NULL, '', 'run', 'job', NULL, NULL, 0, 1798772184.8334317, 'paused', 120.17416954040527, NULL, 'May Clerk call refund?', NULL, 1, NULL, NULL, NULL, NULL, NULL, NULL),
	(162622330506113923, 6, '08e8ae003597798e', '62cacb0571376f32', 'task:summary/turn:1', 'call', 'scripted', 'Analyst', 'summary', 0, 1798772184.9730709, 'ok', 11.90185546875, NULL, NULL, '174c2712d6f30b34', 7, 15, NULL, 1, 'work', 8, 2),
	(162622330506113923, 4, '62cacb0571376f32', '33172d86e2f19dcf', 'task:summary', 'task', 'summary', 'Analyst', 'summary', 0, 1798772184.9729116, 'ok', 12.18271255493164, NULL, NULL, NULL, 5, 15, NULL, NULL, NULL, NULL, NULL),
	(162622330506113923, 18, '802c10defff1bf87', '0a522bd7024bf22a', 'task:reply/turn:1', 'call', 'scripted', 'Clerk', 'reply', 0, 1798772184.9853506, 'ok', 7.815361022949219, NULL, NULL, '5fcf60c6fe82d3fa', 19, 27, 28, 1, 'work', 20, 2),
	(162622330506113923, 29, 'f1711b5ef5d48724', '0a522bd7024bf22a', 'task:reply/turn:1/tool:0', 'tool', 'send_mail', 'Clerk', 'reply', 0, 1798772184.993346, 'ok', 3.0527114868164062, NULL, NULL, 'fd2a7576e90173ac', 30, 32, NULL, NULL, 'once', NULL, NULL),
	(162622330506113923, 33, '54728339cfd1b988', '0a522bd7024bf22a', 'task:reply/turn:2', 'call', 'scripted', 'Clerk', 'reply', 0, 1798772185.0011134, 'ok', 8.648157119750977, NULL, NULL, '1b69bd55201bd96a', 19, 37, NULL, 2, 'work', 20, 4),
	(162622330506113923, 16, '0a522bd7024bf22a', '33172d86e2f19dcf', 'task:reply', 'task', 'reply', 'Clerk', 'reply', 0, 1798772184.9851243, 'ok', 24.777889251708984, NULL, NULL, NULL, 17, 37, NULL, NULL, NULL, NULL, NULL),
	(162622330506113923, 3, '33172d86e2f19dcf', NULL, '', 'run', 'crew', NULL, NULL, 0, 1798772184.972822, 'ok', 37.130117416381836, NULL, NULL, NULL, 1, 37, NULL, NULL, NULL, NULL, NULL),
	(162622330769066054, 4, '6b6b0da50db92521', 'd119e0ddf2d0588e', 'task:summary', 'task', 'summary', 'Analyst', 'summary', 0, 1798772185.0352297, 'ok', 9.119987487792969, NULL, NULL, NULL, 5, 11, NULL, NULL, NULL, NULL, NULL),
	(162622330769066054, 6, 'dec07d3619e6753a', '6b6b0da50db92521', 'task:summary/turn:1', 'call', 'scripted', 'Analyst', 'summary', 0, 1798772185.035334, 'ok', 0.31256675720214844, NULL, 'reused from run before_unfinished_rerun', '174c2712d6f30b34', 7, 11, NULL, 1, 'work', 8, 2),
	(162622330769066054, 14, 'd68c130546720ada', 'f1688ebb975050e1', 'task:reply/turn:1', 'call', 'scripted', 'Clerk', 'reply', 0, 1798772185.044547, 'ok', 12.925386428833008, NULL, NULL, '14eca0bb38724c78', 15, 23, 24, 1, 'work', 16, 2),
	(162622330769066054, 27, '2611f825be1283b8', 'f1688ebb975050e1', 'task:reply/turn:1/tool:0/repeat', 'approval', 'send_mail may have had its effect in run before_unfinished_rerun. Run it again?', 'Clerk', 'reply', 0, 1798772185.0582256, 'paused', 0.049114227294921875, NULL, 'send_mail may have had its effect in run before_unfinished_rerun. Run it again?', 'bd3c9fd60de9b8c8', 26, NULL, NULL, NULL, 'repeat', NULL, NULL),
	(162622330769066054, 12, 'f1688ebb975050e1', 'd119e0ddf2d0588e', 'task:reply', 'task', 'reply', 'Clerk', 'reply', 0, 1798772185.0443785, 'paused', 13.910531997680664, NULL, 'send_mail may have had its effect in run before_unfinished_rerun. Run it again?', NULL, 13, NULL, NULL, NULL, NULL, NULL, NULL),
	(162622330769066054, 3, 'd119e0ddf2d0588e', NULL, '', 'run', 'crew', NULL, NULL, 0, 1798772185.0351639, 'paused', 23.144960403442383, NULL, 'send_mail may have had its effect in run before_unfinished_rerun. Run it again?', NULL, 1, NULL, NULL, NULL, NULL, NULL, NULL),
	(162622339973748744, 3, 'f83d35cdc9c8e501', NULL, '', 'run', 'crew', NULL, NULL, 0, 1798772187.2593997, 'running', NULL, NULL, NULL, NULL, 1, NULL, NULL, NULL, NULL, NULL, NULL),
	(162622339973748744, 4, '55152fe57c1c776c', 'f83d35cdc9c8e501', 'task:reply', 'task', 'reply', 'Clerk', 'reply', 0, 1798772187.259572, 'running', NULL, NULL, NULL, NULL, 5, NULL, NULL, NULL, NULL, NULL, NULL),
	(162622339973748744, 6, 'eb3cf99d5cef549a', '55152fe57c1c776c', 'task:reply/turn:1', 'call', 'scripted', 'Clerk', 'reply', 0, 1798772187.2599561, 'ok', 21.796703338623047, NULL, NULL, '8749dda9adb2892b', 7, 15, 16, 1, 'work', 8, 2),
	(162622339973748744, 17, '7ef33a8c053e27d5', '55152fe57c1c776c', 'task:reply/turn:1/tool:0', 'tool', 'look_up', 'Clerk', 'reply', 0, 1798772187.281924, 'ok', 10.659933090209961, NULL, NULL, 'bff70414ebc5fde4', 18, 20, NULL, NULL, NULL, NULL, NULL),
	(162622339973748744, 21, 'd2b0d56ca66dc6f1', '55152fe57c1c776c', 'task:reply/turn:2', 'call', 'scripted', 'Clerk', 'reply', 0, 1798772187.2958863, 'ok', 20.08199691772461, NULL, NULL, '6c38a35720bb810b', 7, 15, 25, 2, 'work', 8, 4),
	(162622339973748744, 26, 'abe4f9dfde4783df', '55152fe57c1c776c', 'task:reply/turn:2/tool:0', 'tool', 'charge', 'Clerk', 'reply', 0, 1798772187.3161502, 'running', NULL, NULL, NULL, 'bff70414ebc5fde4', 18, NULL, NULL, NULL, 'once', NULL, NULL),
	(162622346812432536, 3, 'f48b46b08b3bfc81', NULL, '', 'run', 'crew', NULL, NULL, 0, 1798772188.8782353, 'running', NULL, NULL, NULL, NULL, 1, NULL, NULL, NULL, NULL, NULL, NULL),
	(162622346812432536, 4, '208452cdabdfadab', 'f48b46b08b3bfc81', 'task:reply', 'task', 'reply', 'Clerk', 'reply', 0, 1798772188.8783276, 'running', NULL, NULL, NULL, NULL, 5, NULL, NULL, NULL, NULL, NULL, NULL),
	(162622346812432536, 6, '4c05ad2dadbc173b', '208452cdabdfadab', 'task:reply/turn:1', 'call', 'scripted', 'Clerk', 'reply', 0, 1798772188.8785138, 'ok', 20.72763442993164, NULL, NULL, '04aef3bea2bbf96b', 7, 15, 16, 1, 'work', 8, 2),
	(162622346812432536, 17, '977e4bbceac4b1fd', '208452cdabdfadab', 'task:reply/turn:1/tool:0', 'tool', 'send_mail', 'Clerk', 'reply', 0, 1798772188.8994133, 'ok', 5.071163177490234, NULL, NULL, 'fd2a7576e90173ac', 18, 20, NULL, NULL, 'once', NULL, NULL),
	(162622346812432536, 21, 'c96922454f43d7ce', '208452cdabdfadab', 'task:reply/turn:2', 'call', 'scripted', 'Clerk', 'reply', 0, 1798772188.9109216, 'running', NULL, NULL, NULL, 'd5b6e0139f53aae7', 7, NULL, NULL, 2, 'work', 8, 4),
	(162622347193596105, 6, 'da483e2aa21b124c', 'c7cd9e4f3c998cb7', 'task:reply/turn:1', 'call', 'scripted', 'Clerk', 'reply', 0, 1798772188.9519434, 'ok', 16.225099563598633, NULL, NULL, '0b3f65f9356edd7b', 7, 15, NULL, 1, 'work', 8, 2),
	(162622347193596105, 4, 'c7cd9e4f3c998cb7', 'fe1e2b4143e1f420', 'task:reply', 'task', 'reply', 'Clerk', 'reply', 0, 1798772188.951801, 'ok', 16.448020935058594, NULL, NULL, NULL, 5, 15, NULL, NULL, NULL, NULL, NULL),
	(162622347193596105, 3, 'fe1e2b4143e1f420', NULL, '', 'run', 'crew', NULL, NULL, 0, 1798772188.9517217, 'ok', 16.55745506286621, NULL, NULL, NULL, 1, 15, NULL, NULL, NULL, NULL, NULL),
	(162622347312184112, 6, '23350cc7174d76a5', 'a8e807732cb64c93', 'task:reply/turn:1', 'call', 'scripted', 'Clerk', 'reply', 0, 1798772188.9791873, 'ok', 10.185003280639648, NULL, NULL, '886ffd967d581c19', 7, 15, 16, 1, 'work', 8, 2),
	(162622347312184112, 17, '3a4371ba8c68fe5d', 'a8e807732cb64c93', 'task:reply/turn:1/tool:0', 'tool', 'look_up', 'Clerk', 'reply', 0, 1798772188.9894943, 'ok', 4.330873489379883, NULL, NULL, 'bff70414ebc5fde4', 18, 20, NULL, NULL, NULL, NULL, NULL),
	(162622347312184112, 21, 'cc3147e1c67a3522', 'a8e807732cb64c93', 'task:reply/turn:2', 'call', 'scripted', 'Clerk', 'reply', 0, 1798772188.9961987, 'ok', 8.34512710571289, NULL, NULL, '2bd4ecac97749026', 7, 15, 25, 2, 'work', 8, 4),
	(162622347312184112, 26, 'ce6e671eb310d5be', 'a8e807732cb64c93', 'task:reply/turn:2/tool:0/approval', 'approval', 'May Clerk call refund?', 'Clerk', 'reply', 0, 1798772189.0047302, 'paused', 0.04982948303222656, NULL, 'May Clerk call refund?', 'd8d7902328e90824', 27, NULL, NULL, NULL, 'call', NULL, NULL),
	(162622347312184112, 28, '673a1165fbe46c93', 'a8e807732cb64c93', 'task:reply/turn:2/tool:1', 'tool', 'send_mail', 'Clerk', 'reply', 0, 1798772189.0048249, 'ok', 7.002830505371094, NULL, NULL, 'fd2a7576e90173ac', 29, 31, NULL, NULL, 'once', NULL, NULL),
	(162622347312184112, 4, 'a8e807732cb64c93', '04bb27b36e04e17e', 'task:reply', 'task', 'reply', 'Clerk', 'reply', 0, 1798772188.9785829, 'paused', 36.9718074798584, NULL, 'May Clerk call refund?', NULL, 5, NULL, NULL, NULL, NULL, NULL, NULL),
	(162622347312184112, 3, '04bb27b36e04e17e', NULL, '', 'run', 'crew', NULL, NULL, 0, 1798772188.9784832, 'paused', 37.0941162109375, NULL, 'May Clerk call refund?', NULL, 1, NULL, NULL, NULL, NULL, NULL, NULL),
	(162622347543109015, 6, 'ef45f7b261bed46c', '8b9dfb847368b5ad', 'task:reply/knowledge:e4a6a0577479b2b4.1', 'retrieval', 'knowledge', 'Clerk', 'reply', 0, 1798772189.035161, 'ok', 2.0568370819091797, NULL, NULL, '3022749ae8457f2d', 7, 9, NULL, NULL, NULL, NULL, NULL),
	(162622347543109015, 10, '4e1456264b18a963', '8b9dfb847368b5ad', 'task:reply/memory:e4a6a0577479b2b4.1', 'retrieval', 'memory', 'Clerk', 'reply', 0, 1798772189.039475, 'ok', 16.421079635620117, NULL, NULL, '3022749ae8457f2d', 7, 12, NULL, NULL, NULL, NULL, NULL),
	(162622347543109015, 13, 'c7ae937fe4a6a277', '8b9dfb847368b5ad', 'task:reply/turn:1', 'call', 'scripted', 'Clerk', 'reply', 0, 1798772189.0585027, 'ok', 6.724834442138672, NULL, NULL, '067c8f0d8dfbb5d7', 14, 21, NULL, 1, 'work', 15, 2),
	(162622347543109015, 23, 'cac19c35cbf29bb4', '8b9dfb847368b5ad', 'task:reply/remember:21f40d308e014fce.1', 'retrieval', 'remember', 'Clerk', 'reply', 0, 1798772189.066772, 'ok', 6.214380264282227, NULL, NULL, '06bc616ae6a45cd8', 21, 25, NULL, NULL, NULL, NULL, NULL),
	(162622347543109015, 4, '8b9dfb847368b5ad', '7268f3daa94ecf93', 'task:reply', 'task', 'reply', 'Clerk', 'reply', 0, 1798772189.0350149, 'ok', 44.289350509643555, NULL, NULL, NULL, 5, 21, NULL, NULL, NULL, NULL, NULL),
	(162622347543109015, 3, '7268f3daa94ecf93', NULL, '', 'run', 'regulars', NULL, NULL, 0, 1798772189.0349479, 'ok', 44.39592361450195, NULL, NULL, NULL, 1, 21, NULL, NULL, NULL, NULL, NULL),
	(162622347786374737, 6, 'c6fd71390fef89d0', '0f00a8cdaf9ba435', 'task:reply/knowledge:e4a6a0577479b2b4.1', 'retrieval', 'knowledge', 'Lead', 'reply', 0, 1798772189.0939205, 'ok', 6.992340087890625, NULL, NULL, '3022749ae8457f2d', 7, 9, NULL, NULL, NULL, NULL, NULL),
	(162622347786374737, 10, 'b36a3f0313311f78', '0f00a8cdaf9ba435', 'task:reply/memory:e4a6a0577479b2b4.1', 'retrieval', 'memory', 'Lead', 'reply', 0, 1798772189.1030645, 'ok', 5.710363388061523, NULL, NULL, '3022749ae8457f2d', 7, 12, NULL, NULL, NULL, NULL, NULL),
	(162622347786374737, 13, '4d987112a076095f', '0f00a8cdaf9ba435', 'task:reply/turn:1', 'call', 'scripted', 'Lead', 'reply', 0, 1798772189.1109576, 'ok', 5.384922027587891, NULL, NULL, 'd05ff1790d556b31', 14, 23, 24, 1, 'work', 15, 2),
	(162622347786374737, 25, '3fd001ca6df7af57', '0f00a8cdaf9ba435', 'task:reply/turn:1/tool:0', 'delegation', 'Clerk', 'Clerk', 'reply', 1, 1798772189.1164713, 'paused', 21.47221565246582, NULL, 'Refund order 17 Expected output: One line', NULL, 26, NULL, NULL, NULL, NULL, NULL, NULL),
	(162622347786374737, 3, '719d6b38e0d3291d', NULL, '', 'run', 'regulars', NULL, NULL, 0, 1798772189.0936728, 'paused', 44.295310974121094, NULL, 'May Clerk call refund?', NULL, 1, NULL, NULL, NULL, NULL, NULL, NULL),
	(162622347786374737, 27, '846d0c2af8690281', '3fd001ca6df7af57', 'task:reply/turn:1/tool:0/knowledge:e4a6a0577479b2b4.1', 'retrieval', 'knowledge', 'Clerk', 'reply', 1, 1798772189.116616, 'ok', 2.668619155883789, NULL, NULL, 'de15d22b6f4e3d1f', 28, 9, NULL, NULL, NULL, NULL, NULL),
	(162622347786374737, 30, 'babb69681b781e3a', '3fd001ca6df7af57', 'task:reply/turn:1/tool:0/memory:e4a6a0577479b2b4.1', 'retrieval', 'memory', 'Clerk', 'reply', 1, 1798772189.1204937, 'ok', 10.302305221557617, NULL, NULL, 'de15d22b6f4e3d1f', 28, 12, NULL, NULL, NULL, NULL, NULL),
	(162622347786374737, 32, 'faa17e051a32ab9f', '3fd001ca6df7af57', 'task:reply/turn:1/tool:0/turn:1', 'call', 'scripted', 'Clerk', 'reply', 1, 1798772189.1334043, 'ok', 4.385232925415039, NULL, NULL, '92aaeb30c5f913c7', 33, 23, 41, 1, 'work', 34, 2),
	(162622347786374737, 42, '7702708193f9c4e8', '3fd001ca6df7af57', 'task:reply/turn:1/tool:0/turn:1/tool:0/approval', 'approval', 'May Clerk call refund?', 'Clerk', 'reply', 1, 1798772189.1379087, 'paused', 0.028133392333984375, NULL, 'May Clerk call refund?', 'd8d7902328e90824', 43, NULL, NULL, NULL, 'call', NULL, NULL),
	(162622347786374737, 4, '0f00a8cdaf9ba435', '719d6b38e0d3291d', 'task:reply', 'task', 'reply', 'Lead', 'reply', 0, 1798772189.093741, 'paused', 44.21043395996094, NULL, 'May Clerk call refund?', NULL, 5, NULL, NULL, NULL, NULL, NULL, NULL),
	(162622348015754381, 4, '83545b6148f0c399', '778f5ea738df2588', 'state', 'code', 'the first state', NULL, NULL, 0, 1798772189.149591, 'ok', 0.04887580871582031, NULL, NULL, 'e4a6a0577479b2b4', 5, 5, 6, NULL, NULL, NULL, NULL),
	(162622348015754381, 15, 'f6df42402aa23ba9', '1b73d978209c9920', 'task:gather/method/crew:6ddddde9e832d55f.1/task:summary/turn:1', 'call', 'scripted', 'Analyst', 'summary', 0, 1798772189.1659493, 'ok', 5.414485931396484, NULL, NULL, '0723e8f6cf8bd73f', 16, 24, NULL, 1, 'work', 17, 2),
	(162622348015754381, 13, '1b73d978209c9920', '0de82fa670843f7a', 'task:gather/method/crew:6ddddde9e832d55f.1/task:summary', 'task', 'summary', 'Analyst', 'summary', 0, 1798772189.165786, 'ok', 5.657434463500977, NULL, NULL, NULL, 14, 24, NULL, NULL, NULL, NULL, NULL),
	(162622348015754381, 27, '29c619fe0e152487', 'ab9c1cca02b11dbc', 'task:gather/method/crew:6ddddde9e832d55f.1/task:risk/turn:1', 'call', 'scripted', 'Lawyer', 'risk', 0, 1798772189.171572, 'ok', 9.321928024291992, NULL, NULL, '9d3b3f0e7a1f26b9', 16, 35, NULL, 1, 'work', 28, 2),
	(162622348015754381, 25, 'ab9c1cca02b11dbc', '0de82fa670843f7a', 'task:gather/method/crew:6ddddde9e832d55f.1/task:risk', 'task', 'risk', 'Lawyer', 'risk', 0, 1798772189.1714644, 'ok', 9.497880935668945, NULL, NULL, NULL, 26, 35, NULL, NULL, NULL, NULL, NULL),
	(162622348015754381, 38, 'b95278c6923a64f3', 'b4effd823c9f2788', 'task:gather/method/crew:6ddddde9e832d55f.1/task:reply/turn:1', 'call', 'scripted', 'Writer', 'reply', 0, 1798772189.181106, 'ok', 7.893562316894531, NULL, NULL, '5fddaeb64a611bd8', 16, 46, NULL, 1, 'work', 39, 2),
	(162622348015754381, 36, 'b4effd823c9f2788', '0de82fa670843f7a', 'task:gather/method/crew:6ddddde9e832d55f.1/task:reply', 'task', 'reply', 'Writer', 'reply', 0, 1798772189.1809833, 'ok', 8.086919784545898, NULL, NULL, NULL, 37, 46, NULL, NULL, NULL, NULL, NULL),
	(162622348015754381, 12, '0de82fa670843f7a', 'edde0f41caa22063', 'task:gather/method/crew:6ddddde9e832d55f.1', 'crew', 'sequential', NULL, 'gather', 0, 1798772189.1654415, 'ok', 23.664474487304688, NULL, NULL, NULL, 1, 46, NULL, NULL, NULL, NULL, NULL),
	(162622348015754381, 9, 'edde0f41caa22063', '76b97c4d1cc1b533', 'task:gather/method', 'code', 'gather', NULL, 'gather', 0, 1798772189.1516378, 'ok', 38.123369216918945, NULL, NULL, '71857576257465c7', 10, 47, 48, NULL, NULL, NULL, NULL),
	(162622348015754381, 7, '76b97c4d1cc1b533', '778f5ea738df2588', 'task:gather', 'task', 'gather', NULL, 'gather', 0, 1798772189.151605, 'ok', 41.500091552734375, NULL, NULL, NULL, 8, 46, NULL, NULL, NULL, NULL, NULL),
	(162622348015754381, 51, '66683ee7bbbe365e', '761ba2400caeb3b3', 'task:keep/method', 'code', 'keep', NULL, 'keep', 0, 1798772189.1933045, 'ok', 1.9023418426513672, NULL, NULL, '2e2a15236d921cb8', 52, 54, 55, NULL, NULL, NULL, NULL),
	(162622348015754381, 49, '761ba2400caeb3b3', '778f5ea738df2588', 'task:keep', 'task', 'keep', NULL, 'keep', 0, 1798772189.1932764, 'ok', 6.634712219238281, NULL, NULL, NULL, 50, 54, NULL, NULL, NULL, NULL, NULL),
	(162622348015754381, 58, 'cee6fcf5f332a18c', '617ff1289bb842ca', 'task:begin/method', 'code', 'begin', NULL, 'begin', 0, 1798772189.2001076, 'ok', 3.2224655151367188, NULL, NULL, 'e1b64fd5cbaa42e9', 59, 61, 62, NULL, NULL, NULL, NULL),
	(162622348015754381, 56, '617ff1289bb842ca', '778f5ea738df2588', 'task:begin', 'task', 'begin', NULL, 'begin', 0, 1798772189.2000852, 'ok', 6.325006484985352, NULL, NULL, NULL, 57, 63, NULL, NULL, NULL, NULL, NULL),
	(162622348015754381, 69, '43f820c68d72c1a9', '200bf6be19ede412', 'task:draft/method/call:5f9af17afe17e3fe.1/turn:1', 'call', 'scripted', NULL, 'draft', 0, 1798772189.2159972, 'ok', 3.003358840942383, NULL, NULL, 'c54cb2fd7a9ecccd', 16, 76, NULL, 1, 'direct', 70, 1),
	(162622348015754381, 66, '200bf6be19ede412', '2245d3ac7aec95db', 'task:draft/method', 'code', 'draft', NULL, 'draft', 0, 1798772189.2066913, 'ok', 20.44057846069336, NULL, NULL, 'cc0022754f8763fe', 67, 54, 77, NULL, NULL, NULL, NULL),
	(162622348015754381, 64, '2245d3ac7aec95db', '778f5ea738df2588', 'task:draft', 'task', 'draft', NULL, 'draft', 0, 1798772189.206659, 'ok', 23.702383041381836, NULL, NULL, NULL, 65, 54, NULL, NULL, NULL, NULL, NULL),
	(162622348015754381, 80, '8afdf3244963cb5b', 'd30c38747cd03c99', 'task:judge/method', 'code', 'judge', NULL, 'judge', 0, 1798772189.2305455, 'ok', 3.664255142211914, NULL, NULL, '1dd4556fd14aa0fc', 81, 61, 83, NULL, NULL, NULL, NULL),
	(162622348015754381, 78, 'd30c38747cd03c99', '778f5ea738df2588', 'task:judge', 'task', 'judge', NULL, 'judge', 0, 1798772189.230524, 'ok', 6.19053840637207, NULL, NULL, NULL, 79, 63, NULL, NULL, NULL, NULL, NULL),
	(162622348015754381, 89, '9725a93c9bd11e8a', '4cc233fdffd0a7fc', 'task:draft#2/method/call:432d60db0d8b0e46.1/turn:1', 'call', 'scripted', NULL, 'draft', 0, 1798772189.2402766, 'ok', 5.876779556274414, NULL, NULL, 'fae4ad7fdddea0d8', 16, 96, NULL, 2, 'direct', 90, 1),
	(162622348015754381, 86, '4cc233fdffd0a7fc', '546751679870501c', 'task:draft#2/method', 'code', 'draft', NULL, 'draft', 0, 1798772189.2369494, 'ok', 11.933088302612305, NULL, NULL, '9aac1cefd22f630e', 87, 54, 97, NULL, NULL, NULL, NULL),
	(162622348015754381, 84, '546751679870501c', '778f5ea738df2588', 'task:draft#2', 'task', 'draft', NULL, 'draft', 0, 1798772189.2369187, 'ok', 21.96955680847168, NULL, NULL, NULL, 85, 54, NULL, NULL, NULL, NULL, NULL),
	(162622348015754381, 99, '2f9e4e670a64d185', 'bddb97d29d13d1d0', 'task:judge#2/method', 'code', 'judge', NULL, 'judge', 0, 1798772189.2591105, 'ok', 4.595518112182617, NULL, NULL, '1dd4556fd14aa0fc', 81, 101, 102, NULL, NULL, NULL, NULL),
	(162622348015754381, 98, 'bddb97d29d13d1d0', '778f5ea738df2588', 'task:judge#2', 'task', 'judge', NULL, 'judge', 0, 1798772189.259085, 'ok', 6.097078323364258, NULL, NULL, NULL, 79, 103, NULL, NULL, NULL, NULL, NULL),
	(162622348015754381, 105, '5813ff373eefc09f', 'f690ba4d5b5654a6', 'task:publish/method', 'code', 'publish', NULL, 'publish', 0, 1798772189.2653637, 'ok', 2.7284622192382812, NULL, NULL, '9aac1cefd22f630e', 87, 107, 108, NULL, NULL, NULL, NULL),
	(162622348015754381, 104, 'f690ba4d5b5654a6', '778f5ea738df2588', 'task:publish', 'task', 'publish', NULL, 'publish', 0, 1798772189.265342, 'ok', 5.764484405517578, NULL, NULL, NULL, 85, 107, NULL, NULL, NULL, NULL, NULL),
	(162622348015754381, 3, '778f5ea738df2588', NULL, '', 'run', 'Drafting', NULL, NULL, 0, 1798772189.1494396, 'ok', 121.76156044006348, NULL, NULL, NULL, 1, 107, NULL, NULL, NULL, NULL, NULL),
	(162622348578327875, 4, 'e34b04039c7dcffb', 'e15627cc0c587075', 'state', 'code', 'the first state', NULL, NULL, 0, 1798772189.2831824, 'ok', 0.07009506225585938, NULL, NULL, 'e4a6a0577479b2b4', 5, 5, 6, NULL, NULL, NULL, NULL),
	(162622348578327875, 12, '5116e8bef2e1aab0', '8b959d3ab0d8e416', 'task:sort/method/call:0ab37ba82a40f5ec.1/turn:1', 'call', 'scripted', NULL, 'sort', 0, 1798772189.2907917, 'ok', 5.3195953369140625, NULL, NULL, '6997fd5435e4fc5f', 13, 20, NULL, 1, 'direct', 14, 1),
	(162622348578327875, 9, '8b959d3ab0d8e416', 'f3a6f7ba2b7d67bd', 'task:sort/method', 'code', 'sort', NULL, 'sort', 0, 1798772189.2872052, 'ok', 12.209653854370117, NULL, NULL, '71857576257465c7', 10, 21, 22, NULL, NULL, NULL, NULL),
	(162622348578327875, 7, 'f3a6f7ba2b7d67bd', 'e15627cc0c587075', 'task:sort', 'task', 'sort', NULL, 'sort', 0, 1798772189.2871711, 'ok', 15.6402587890625, NULL, NULL, NULL, 8, 21, NULL, NULL, NULL, NULL, NULL),
	(162622348578327875, 23, '6d2dd313287a1c58', 'e15627cc0c587075', 'task:schedule', 'task', 'schedule', NULL, 'schedule', 0, 1798772189.302968, 'ok', 8.287429809570312, NULL, NULL, NULL, 24, 31, NULL, NULL, NULL, NULL, NULL),
	(162622348578327875, 3, 'e15627cc0c587075', NULL, '', 'run', 'Handling', NULL, NULL, 0, 1798772189.2830358, 'paused', 76.46703720092773, NULL, 'May Clerk call refund?', NULL, 1, NULL, NULL, NULL, NULL, NULL, NULL),
	(162622348578327875, 25, '5ccdce7407f68322', '6d2dd313287a1c58', 'task:schedule/method', 'code', 'schedule', NULL, 'schedule', 0, 1798772189.3029883, 'ok', 4.438877105712891, NULL, NULL, 'c803d315fe8c76a5', 26, 31, 32, NULL, NULL, NULL, NULL),
	(162622348578327875, 33, 'f0f6d5ee5aeb3e54', '74071e0bff7f3fad', 'task:settle/method/call:7a738c31931fc51e.1/turn:1', 'call', 'scripted', NULL, 'settle', 0, 1798772189.3124387, 'ok', 8.507966995239258, NULL, NULL, 'fe84f7ac566889d6', 34, 41, NULL, 2, 'direct', 35, 1),
	(162622348578327875, 45, '1f3fbc046d45b705', '7d8acbed4bd2c8a9', 'task:settle/method/crew:1ef96ac91652e6db.1/task:reply/turn:1', 'call', 'scripted', 'Clerk', 'reply', 0, 1798772189.3248885, 'ok', 5.986928939819336, NULL, NULL, '6ff6e3e4834ca597', 46, 5, 54, 1, 'work', 47, 2),
	(162622348578327875, 55, 'a2a50b2bb229e545', '7d8acbed4bd2c8a9', 'task:settle/method/crew:1ef96ac91652e6db.1/task:reply/turn:1/tool:0', 'tool', 'look_up', 'Clerk', 'reply', 0, 1798772189.3310006, 'ok', 7.314920425415039, NULL, NULL, 'bff70414ebc5fde4', 56, 58, NULL, NULL, NULL, NULL, NULL),
	(162622348578327875, 59, '4f51dbf5e0aa6e02', '7d8acbed4bd2c8a9', 'task:settle/method/crew:1ef96ac91652e6db.1/task:reply/turn:2', 'call', 'scripted', 'Clerk', 'reply', 0, 1798772189.3431833, 'ok', 3.7920475006103516, NULL, NULL, '9ca96fefb520305e', 46, 5, 63, 2, 'work', 47, 4),
	(162622348578327875, 64, '506bf02e51b86106', '7d8acbed4bd2c8a9', 'task:settle/method/crew:1ef96ac91652e6db.1/task:reply/turn:2/tool:0/approval', 'approval', 'May Clerk call refund?', 'Clerk', 'reply', 0, 1798772189.3471808, 'paused', 0.034332275390625, NULL, 'May Clerk call refund?', 'd8d7902328e90824', 65, NULL, NULL, NULL, 'call', NULL, NULL),
	(162622348578327875, 66, '38e2ae6c5e31921e', '7d8acbed4bd2c8a9', 'task:settle/method/crew:1ef96ac91652e6db.1/task:reply/turn:2/tool:1', 'tool', 'send_mail', 'Clerk', 'reply', 0, 1798772189.3472707, 'ok', 8.050918579101562, NULL, NULL, 'fd2a7576e90173ac', 67, 69, NULL, NULL, 'once', NULL, NULL),
	(162622348578327875, 43, '7d8acbed4bd2c8a9', '5c0a0d8cbc403447', 'task:settle/method/crew:1ef96ac91652e6db.1/task:reply', 'task', 'reply', 'Clerk', 'reply', 0, 1798772189.324761, 'paused', 34.55805778503418, NULL, 'May Clerk call refund?', NULL, 44, NULL, NULL, NULL, NULL, NULL, NULL),
	(162622348578327875, 42, '5c0a0d8cbc403447', '74071e0bff7f3fad', 'task:settle/method/crew:1ef96ac91652e6db.1', 'crew', 'crew', NULL, 'settle', 0, 1798772189.324631, 'paused', 34.712791442871094, NULL, 'May Clerk call refund?', NULL, 1, NULL, NULL, NULL, NULL, NULL, NULL),
	(162622348578327875, 29, '74071e0bff7f3fad', '90e481eed237a182', 'task:settle/method', 'code', 'settle', NULL, 'settle', 0, 1798772189.303119, 'paused', 56.33234977722168, NULL, 'May Clerk call refund?', 'c803d315fe8c76a5', 26, NULL, NULL, NULL, NULL, NULL, NULL),
	(162622354072928389, 3, '63ee9a4300425ee4', NULL, '', 'run', 'Counting', NULL, NULL, 0, 1798772190.6182036, 'running', NULL, NULL, NULL, NULL, 1, NULL, NULL, NULL, NULL, NULL, NULL),
	(162622354072928389, 4, '9952970a785f59b4', '63ee9a4300425ee4', 'state', 'code', 'the first state', NULL, NULL, 0, 1798772190.6183875, 'ok', 0.09226799011230469, NULL, NULL, 'e4a6a0577479b2b4', 5, 5, 6, NULL, NULL, NULL, NULL),
	(162622354072928389, 9, 'fc6261c801c14b48', '9c302b9cf540977d', 'task:begin/method', 'code', 'begin', NULL, 'begin', 0, 1798772190.6296325, 'ok', 4.442930221557617, NULL, NULL, '71857576257465c7', 10, 12, 13, NULL, NULL, NULL, NULL),
	(162622354072928389, 7, '9c302b9cf540977d', '63ee9a4300425ee4', 'task:begin', 'task', 'begin', NULL, 'begin', 0, 1798772190.629586, 'ok', 7.424354553222656, NULL, NULL, NULL, 8, 12, NULL, NULL, NULL, NULL, NULL),
	(162622354072928389, 14, '8989923138c5f7d3', '63ee9a4300425ee4', 'task:slow', 'task', 'slow', NULL, 'slow', 0, 1798772190.6372147, 'running', NULL, NULL, NULL, NULL, 15, NULL, NULL, NULL, NULL, NULL, NULL),
	(162622354072928389, 16, '68f8200c0bb6c65b', '8989923138c5f7d3', 'task:slow/method', 'code', 'slow', NULL, 'slow', 0, 1798772190.6372445, 'running', NULL, NULL, NULL, 'cc0022754f8763fe', 17, NULL, NULL, NULL, NULL, NULL, NULL),
	(162622354072928389, 20, 'dd8d47b4e1966c47', '4de227f869a1e988', 'task:quick/method', 'code', 'quick', NULL, 'quick', 0, 1798772190.6373951, 'ok', 3.8924217224121094, NULL, NULL, 'cc0022754f8763fe', 17, 12, 22, NULL, NULL, NULL, NULL),
	(162622354072928389, 19, '4de227f869a1e988', '63ee9a4300425ee4', 'task:quick', 'task', 'quick', NULL, 'quick', 0, 1798772190.637378, 'ok', 6.507635116577148, NULL, NULL, NULL, 15, 12, NULL, NULL, NULL, NULL, NULL),
	(162622354072928389, 25, '8e068ca793211db6', '7926596bc3ca4dd7', 'task:after_quick/method', 'code', 'after_quick', NULL, 'after_quick', 0, 1798772190.6440842, 'ok', 5.314826965332031, NULL, NULL, '84b19c2a1839ba81', 26, 12, 28, NULL, NULL, NULL, NULL),
	(162622354072928389, 23, '7926596bc3ca4dd7', '63ee9a4300425ee4', 'task:after_quick', 'task', 'after_quick', NULL, 'after_quick', 0, 1798772190.644061, 'ok', 22.210121154785156, NULL, NULL, NULL, 24, 12, NULL, NULL, NULL, NULL, NULL),
	(162622354072928389, 29, '2f0e271db5213516', '68f8200c0bb6c65b', 'task:slow/method/call:cb1e0fd84733f321.1/turn:1', 'call', 'scripted', NULL, 'slow', 0, 1798772190.6634493, 'ok', 5.667686462402344, NULL, NULL, 'd69303cd86ec1c9c', 30, 37, NULL, 1, 'direct', 31, 1),
	(162622354489853779, 4, 'ddd2cd5c90d588c5', '412384ccab6510d3', 'state', 'code', 'the first state', NULL, NULL, 0, 1798772190.6888185, 'ok', 0.7660388946533203, NULL, NULL, 'e4a6a0577479b2b4', 5, 5, 6, NULL, NULL, NULL, NULL),
	(162622354489853779, 9, 'ae16f2a301242b52', '81533dad8f0c2be3', 'task:count/method', 'code', 'count', NULL, 'count', 0, 1798772190.6960568, 'ok', 7.434368133544922, NULL, NULL, '71857576257465c7', 10, 12, 13, NULL, NULL, NULL, NULL),
	(162622354489853779, 7, '81533dad8f0c2be3', '412384ccab6510d3', 'task:count', 'task', 'count', NULL, 'count', 0, 1798772190.6960175, 'ok', 11.165618896484375, NULL, NULL, NULL, 8, 12, NULL, NULL, NULL, NULL, NULL),
	(162622354489853779, 3, '412384ccab6510d3', NULL, '', 'run', 'Visits', NULL, NULL, 0, 1798772190.688709, 'ok', 18.553733825683594, NULL, NULL, NULL, 1, 12, NULL, NULL, NULL, NULL, NULL),
	(162622359312484925, 6, '32a40d72a6d30053', '4e9d1308eeefcada', 'task:reply/turn:1', 'call', 'scripted', 'Clerk', 'reply', 0, 1798772191.877753, 'ok', 14.90640640258789, NULL, NULL, '12081ecc31b1c79a', 7, 15, 16, 1, 'work', 8, 2),
	(162622359312484925, 17, '115cb903cf5ab6fb', '4e9d1308eeefcada', 'task:reply/turn:1/tool:0', 'tool', 'send_mail', 'Clerk', 'reply', 0, 1798772191.8928208, 'ok', 10.173797607421875, NULL, NULL, '8107c6fa36d59ce9', 18, 20, NULL, NULL, 'once', NULL, NULL),
	(162622359312484925, 21, 'e4927be6dce6db0e', '4e9d1308eeefcada', 'task:reply/turn:2', 'call', 'scripted', 'Clerk', 'reply', 0, 1798772191.9074295, 'ok', 7.613420486450195, NULL, NULL, '7764d959fc6c243b', 7, 25, NULL, 2, 'work', 8, 4),
	(162622359312484925, 4, '4e9d1308eeefcada', '9d9466535c83083d', 'task:reply', 'task', 'reply', 'Clerk', 'reply', 0, 1798772191.8775952, 'ok', 37.569522857666016, NULL, NULL, NULL, 5, 25, NULL, NULL, NULL, NULL, NULL),
	(162622359312484925, 3, '9d9466535c83083d', NULL, '', 'run', 'counter', NULL, NULL, 0, 1798772191.8775227, 'ok', 37.912607192993164, NULL, NULL, NULL, 1, 25, 26, NULL, NULL, NULL, NULL),
	(162622359770694994, 6, '504c13c0efb29326', '213916bda5f91d1b', 'task:reply/turn:1', 'call', 'scripted', 'Clerk', 'reply', 0, 1798772191.9652276, 'ok', 10.343313217163086, NULL, NULL, '38901d31c2dece7c', 7, 15, 16, 1, 'work', 8, 2),
	(162622359770694994, 17, '5b56c6998bbab811', '213916bda5f91d1b', 'task:reply/turn:1/tool:0/approval', 'approval', 'May Clerk call refund?', 'Clerk', 'reply', 0, 1798772191.9757092, 'paused', 0.03218650817871094, NULL, 'May Clerk call refund?', '19b6b62b0717dda7', 18, NULL, NULL, NULL, 'call', NULL, NULL),
	(162622359770694994, 4, '213916bda5f91d1b', '036aafe8cde046f7', 'task:reply', 'task', 'reply', 'Clerk', 'reply', 0, 1798772191.9650996, 'paused', 10.651588439941406, NULL, 'May Clerk call refund?', NULL, 5, NULL, NULL, NULL, NULL, NULL, NULL),
	(162622359770694994, 3, '036aafe8cde046f7', NULL, '', 'run', 'counter', NULL, NULL, 0, 1798772191.965048, 'paused', 10.727167129516602, NULL, 'May Clerk call refund?', NULL, 1, NULL, NULL, NULL, NULL, NULL, NULL),
	(162622359985020677, 3, '5234337424243da9', NULL, '', 'run', 'counter', NULL, NULL, 0, 1798772192.0166764, 'running', NULL, NULL, NULL, NULL, 1, NULL, NULL, NULL, NULL, NULL, NULL),
	(162622359985020677, 4, '7bd9965ad9361dce', '5234337424243da9', 'task:reply', 'task', 'reply', 'Clerk', 'reply', 0, 1798772192.0167234, 'running', NULL, NULL, NULL, NULL, 5, NULL, NULL, NULL, NULL, NULL, NULL),
	(162622359985020677, 6, 'b27eb81e3d7b0375', '7bd9965ad9361dce', 'task:reply/turn:1', 'call', 'scripted', 'Clerk', 'reply', 0, 1798772192.0168428, 'ok', 13.62299919128418, NULL, NULL, '008df634c8531c7b', 7, 15, 16, 1, 'work', 8, 2),
	(162622359985020677, 17, '9c836cdc175475d4', '7bd9965ad9361dce', 'task:reply/turn:1/tool:0', 'tool', 'send_mail', 'Clerk', 'reply', 0, 1798772192.0306602, 'ok', 8.167028427124023, NULL, NULL, 'a974c46d26169ee3', 18, 20, NULL, NULL, 'once', NULL, NULL),
	(162622359985020677, 21, '81f47a4bd13c21f7', '7bd9965ad9361dce', 'task:reply/turn:2', 'call', 'scripted', 'Clerk', 'reply', 0, 1798772192.0416846, 'running', NULL, NULL, NULL, 'c31616163a688156', 7, NULL, NULL, 2, 'work', 8, 4),
	(162622365695764498, 6, 'd7d1f233b2314824', '7f048ff5163aec16', 'task:reply/turn:1', 'call', 'scripted', 'Clerk', 'reply', 0, 1798772193.3971825, 'ok', 13.279438018798828, NULL, NULL, '12081ecc31b1c79a', 7, 15, 16, 1, 'work', 8, 2),
	(162622365695764498, 17, 'a6504ab69dd4459c', '7f048ff5163aec16', 'task:reply/turn:1/tool:0', 'tool', 'send_mail', 'Clerk', 'reply', 0, 1798772193.4106653, 'ok', 8.65316390991211, NULL, NULL, '8107c6fa36d59ce9', 18, 20, NULL, NULL, 'once', NULL, NULL),
	(162622365695764498, 21, '748d021a0be36118', '7f048ff5163aec16', 'task:reply/turn:2', 'call', 'scripted', 'Clerk', 'reply', 0, 1798772193.4220283, 'ok', 7.292985916137695, NULL, NULL, '7764d959fc6c243b', 7, 25, NULL, 2, 'work', 8, 4),
	(162622365695764498, 4, '7f048ff5163aec16', 'ee4494dcb836b9ed', 'task:reply', 'task', 'reply', 'Clerk', 'reply', 0, 1798772193.3970132, 'ok', 32.43279457092285, NULL, NULL, NULL, 5, 25, NULL, NULL, NULL, NULL, NULL),
	(162622365695764498, 3, 'ee4494dcb836b9ed', NULL, '', 'run', 'crew', NULL, NULL, 0, 1798772193.396867, 'ok', 33.92434120178223, NULL, NULL, NULL, 1, 25, 26, NULL, NULL, NULL, NULL),
	(162622366146265843, 6, '6da44555d169534a', '5f3a57b0f463fc05', 'task:reply/turn:1', 'call', 'scripted', 'Clerk', 'reply', 0, 1798772193.4770665, 'ok', 10.637998580932617, NULL, NULL, '38901d31c2dece7c', 7, 15, 16, 1, 'work', 8, 2),
	(162622366146265843, 17, '4eb6fd31fb00cd44', '5f3a57b0f463fc05', 'task:reply/turn:1/tool:0/approval', 'approval', 'May Clerk call refund?', 'Clerk', 'reply', 0, 1798772193.487855, 'paused', 0.03170967102050781, NULL, 'May Clerk call refund?', '19b6b62b0717dda7', 18, NULL, NULL, NULL, 'call', NULL, NULL),
	(162622366146265843, 4, '5f3a57b0f463fc05', 'f3398dd3a614af3c', 'task:reply', 'task', 'reply', 'Clerk', 'reply', 0, 1798772193.4769387, 'paused', 10.957956314086914, NULL, 'May Clerk call refund?', NULL, 5, NULL, NULL, NULL, NULL, NULL, NULL),
	(162622366146265843, 3, 'f3398dd3a614af3c', NULL, '', 'run', 'crew', NULL, NULL, 0, 1798772193.4768841, 'paused', 11.035919189453125, NULL, 'May Clerk call refund?', NULL, 1, NULL, NULL, NULL, NULL, NULL, NULL),
	(162622366300078693, 3, '2443f76d03ee6085', NULL, '', 'run', 'crew', NULL, NULL, 0, 1798772193.516423, 'running', NULL, NULL, NULL, NULL, 1, NULL, NULL, NULL, NULL, NULL, NULL),
	(162622366300078693, 4, 'af8389dd0029a398', '2443f76d03ee6085', 'task:reply', 'task', 'reply', 'Clerk', 'reply', 0, 1798772193.5164702, 'running', NULL, NULL, NULL, NULL, 5, NULL, NULL, NULL, NULL, NULL, NULL),
	(162622366300078693, 6, '6682225b281bc073', 'af8389dd0029a398', 'task:reply/turn:1', 'call', 'scripted', 'Clerk', 'reply', 0, 1798772193.518889, 'ok', 5.2814483642578125, NULL, NULL, '008df634c8531c7b', 7, 15, 16, 1, 'work', 8, 2),
	(162622366300078693, 17, 'eced99063ae4055a', 'af8389dd0029a398', 'task:reply/turn:1/tool:0', 'tool', 'send_mail', 'Clerk', 'reply', 0, 1798772193.5243175, 'ok', 2.9129981994628906, NULL, NULL, 'a974c46d26169ee3', 18, 20, NULL, NULL, 'once', NULL, NULL),
	(162622366300078693, 21, '1effa4ce35c69110', 'af8389dd0029a398', 'task:reply/turn:2', 'call', 'scripted', 'Clerk', 'reply', 0, 1798772193.5304568, 'running', NULL, NULL, NULL, 'c31616163a688156', 7, NULL, NULL, 2, 'work', 8, 4);


INSERT INTO _texts VALUES
	(162622325664114121, 1, '{"ticket":"Order 17 came broken, and I was charged twice."}', false),
	(162622325664114121, 2, 'process: hierarchical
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
	(162622325664114121, 6, 'model: scripted
settings: {}
tools: []
schema: {"type":"object","properties":{"reason":{"type":"string"},"run":{"type":"array","items":{"type":"string","enum":["triage","technical","billing","sales"]}},"then":{"type":"string","enum":["finish","review"]},"answer":{"type":"array","items":{"type":"string","enum":["triage","technical","billing","sales"]}}},"required":["reason","run","then","answer"]}', false),
	(162622325664114121, 8, 'You manage a team.
Reply in JSON. Say what the request is about in a short "reason". List in "run" only the tasks it needs, if any; they cannot see each other. Set "then" to "finish", or to "review" to read their outputs and choose again. List in "answer" the tasks, from any round, whose outputs form the reply.
Tasks:
- triage (Sorter): Sort this: <ticket>
- technical (Technician): Mend this: <ticket>
- billing (Accountant): Settle this: <ticket>
- sales (Seller): Sell to: <ticket>', false),
	(162622325664114121, 9, '<ticket>
Order 17 came broken, and I was charged twice.
</ticket>', false),
	(162622325664114121, 11, '{"model":"scripted","messages":[{"role":"system","content":"8"},{"role":"user","content":"9"}],"response_format":{"type":"json_schema","json_schema":{"name":"answer","strict":true,"schema":{"type":"object","properties":{"reason":{"type":"string"},"run":{"type":"array","items":{"type":"string","enum":["triage","technical","billing","sales"]}},"then":{"type":"string","enum":["finish","review"]},"answer":{"type":"array","items":{"type":"string","enum":["triage","technical","billing","sales"]}}},"required":["reason","run","then","answer"],"additionalProperties":false}}}}', false),
	(162622325664114121, 12, 'http://127.0.0.1:43607/v1/chat/completions', false),
	(162622325664114121, 13, '{"reason":"as scripted","run":["shipping"],"then":"finish"}', false),
	(162622325664114121, 14, '{"choices":[{"index":0,"message":{"role":"assistant","content":"13"},"finish_reason":"stop"}],"usage":{"prompt_tokens":139,"completion_tokens":14,"total_tokens":153}}', false),
	(162622325664114121, 16, 'That reply cannot be used: the decision names the unknown task ''shipping''; the tasks are ''triage'', ''technical'', ''billing'' and ''sales''. Reply again, with JSON only.', false),
	(162622325664114121, 18, ',{"role":"assistant","content":"13"},{"role":"user","content":"16"}],"response_format":{"type":"json_schema","json_schema":{"name":"answer","strict":true,"schema":{"type":"object","properties":{"reason":{"type":"string"},"run":{"type":"array","items":{"type":"string","enum":["triage","technical","billing","sales"]}},"then":{"type":"string","enum":["finish","review"]},"answer":{"type":"array","items":{"type":"string","enum":["triage","technical","billing","sales"]}}},"required":["reason","run","then","answer"],"additionalProperties":false}}}}', false),
	(162622325664114121, 19, '{"reason":"as scripted","run":["triage"],"then":"review"}', false),
	(162622325664114121, 20, '{"choices":[{"index":0,"message":{"role":"assistant","content":"19"},"finish_reason":"stop"}],"usage":{"prompt_tokens":195,"completion_tokens":14,"total_tokens":209}}', false),
	(162622325664114121, 21, '{"reason":"as scripted","run":["triage"],"then":"review","answer":null,"note":""}', false),
	(162622325664114121, 23, '{"inputs":["ticket"],"context":[]}', false),
	(162622325664114121, 25, 'model: scripted
settings: {}', false),
	(162622325664114121, 27, 'You are Sorter. You work for a shop.
Your goal: Do the Sorter''s work well', false),
	(162622325664114121, 28, 'Sort this: Order 17 came broken, and I was charged twice.

Expected output: A short text', false),
	(162622325664114121, 30, '{"model":"scripted","messages":[{"role":"system","content":"27"},{"role":"user","content":"28"}]}', false),
	(162622325664114121, 31, 'http://127.0.0.1:43579/v1/chat/completions', false),
	(162622325664114121, 32, '{"choices":[{"index":0,"message":{"role":"assistant","content":"Damage and billing."},"finish_reason":"stop"}],"usage":{"prompt_tokens":41,"completion_tokens":4,"total_tokens":45}}', false),
	(162622325664114121, 33, 'Damage and billing.', false),
	(162622325664114121, 36, 'model: scripted
settings: {}
tools: []
schema: {"type":"object","properties":{"reason":{"type":"string"},"run":{"type":"array","items":{"type":"string","enum":["triage","technical","billing","sales"]}},"then":{"type":"string","enum":["finish","review"]},"answer":{"type":"array","items":{"type":"string","enum":["triage","technical","billing","sales"]}},"note":{"type":"string"}},"required":["reason","run","then","answer"]}', false),
	(162622325664114121, 37, '<output of="triage">
Damage and billing.
</output>

Decide again. To send a task back, run it again with a note.', false),
	(162622325664114121, 39, ',{"role":"assistant","content":"19"},{"role":"user","content":"37"}],"response_format":{"type":"json_schema","json_schema":{"name":"answer","strict":true,"schema":{"type":"object","properties":{"reason":{"type":"string"},"run":{"type":"array","items":{"type":"string","enum":["triage","technical","billing","sales"]}},"then":{"type":"string","enum":["finish","review"]},"answer":{"type":"array","items":{"type":"string","enum":["triage","technical","billing","sales"]}},"note":{"type":"string"}},"required":["reason","run","then","answer","note"],"additionalProperties":false}}}}', false),
	(162622325664114121, 40, '{"reason":"as scripted","run":["technical","billing"],"then":"finish"}', false),
	(162622325664114121, 41, '{"choices":[{"index":0,"message":{"role":"assistant","content":"40"},"finish_reason":"stop"}],"usage":{"prompt_tokens":237,"completion_tokens":17,"total_tokens":254}}', false),
	(162622325664114121, 42, '{"reason":"as scripted","run":["technical","billing"],"then":"finish","answer":null,"note":""}', false),
	(162622325664114121, 44, '{"inputs":["ticket"],"context":["triage"]}', false),
	(162622325664114121, 47, 'You are Technician. You work for a shop.
Your goal: Do the Technician''s work well', false),
	(162622325664114121, 48, 'Mend this: Order 17 came broken, and I was charged twice.

Expected output: A short text

<output of="triage">
Damage and billing.
</output>', false),
	(162622325664114121, 50, '{"model":"scripted","messages":[{"role":"system","content":"47"},{"role":"user","content":"48"}]}', false),
	(162622325664114121, 51, 'http://127.0.0.1:35701/v1/chat/completions', false),
	(162622325664114121, 55, 'You are Accountant. You work for a shop.
Your goal: Do the Accountant''s work well', false),
	(162622325664114121, 56, 'Settle this: Order 17 came broken, and I was charged twice.

Expected output: A short text

<output of="triage">
Damage and billing.
</output>', false),
	(162622325664114121, 58, '{"model":"scripted","messages":[{"role":"system","content":"55"},{"role":"user","content":"56"}]}', false),
	(162622325664114121, 59, 'http://127.0.0.1:41019/v1/chat/completions', false),
	(162622325664114121, 60, '{"choices":[{"index":0,"message":{"role":"assistant","content":"Glue it."},"finish_reason":"stop"}],"usage":{"prompt_tokens":56,"completion_tokens":2,"total_tokens":58}}', false),
	(162622325664114121, 61, 'Glue it.', false),
	(162622325664114121, 62, '{"choices":[{"index":0,"message":{"role":"assistant","content":"One charge is undone."},"finish_reason":"stop"}],"usage":{"prompt_tokens":57,"completion_tokens":5,"total_tokens":62}}', false),
	(162622325664114121, 63, 'One charge is undone.', false),
	(162622325664114121, 66, '<output of="technical">
Glue it.
</output>

<output of="billing">
One charge is undone.
</output>

Decide again. To send a task back, run it again with a note.', false),
	(162622325664114121, 68, ',{"role":"assistant","content":"40"},{"role":"user","content":"66"}],"response_format":{"type":"json_schema","json_schema":{"name":"answer","strict":true,"schema":{"type":"object","properties":{"reason":{"type":"string"},"run":{"type":"array","items":{"type":"string","enum":["triage","technical","billing","sales"]}},"then":{"type":"string","enum":["finish","review"]},"answer":{"type":"array","items":{"type":"string","enum":["triage","technical","billing","sales"]}},"note":{"type":"string"}},"required":["reason","run","then","answer","note"],"additionalProperties":false}}}}', false),
	(162622325664114121, 69, '{"reason":"as scripted","run":["technical"],"then":"review","note":"Offer a replacement."}', false),
	(162622325664114121, 70, '{"choices":[{"index":0,"message":{"role":"assistant","content":"69"},"finish_reason":"stop"}],"usage":{"prompt_tokens":295,"completion_tokens":22,"total_tokens":317}}', false),
	(162622325664114121, 71, '{"reason":"as scripted","run":["technical"],"then":"review","answer":null,"note":"Offer a replacement."}', false),
	(162622325664114121, 73, '{"inputs":["ticket"],"context":["triage","billing"]}', false),
	(162622325664114121, 75, 'Your manager sent this back: Offer a replacement.
Give a corrected answer in full.

<output of="billing">
One charge is undone.
</output>', false),
	(162622325664114121, 77, ',{"role":"assistant","content":"Glue it."},{"role":"user","content":"75"}]}', false),
	(162622325664114121, 78, '{"choices":[{"index":0,"message":{"role":"assistant","content":"We send a new one. [Offer a replacement]"},"finish_reason":"stop"}],"usage":{"prompt_tokens":93,"completion_tokens":10,"total_tokens":103}}', false),
	(162622325664114121, 79, 'We send a new one. [Offer a replacement]', false),
	(162622325664114121, 82, '<output of="technical">
We send a new one. [Offer a replacement]
</output>

Decide again. To send a task back, run it again with a note.', false),
	(162622325664114121, 84, ',{"role":"assistant","content":"69"},{"role":"user","content":"82"}],"response_format":{"type":"json_schema","json_schema":{"name":"answer","strict":true,"schema":{"type":"object","properties":{"reason":{"type":"string"},"run":{"type":"array","items":{"type":"string","enum":["triage","technical","billing","sales"]}},"then":{"type":"string","enum":["finish","review"]},"answer":{"type":"array","items":{"type":"string","enum":["triage","technical","billing","sales"]}},"note":{"type":"string"}},"required":["reason","run","then","answer","note"],"additionalProperties":false}}}}', false),
	(162622325664114121, 85, '{"reason":"as scripted","run":[],"then":"finish","answer":["technical","billing"]}', false),
	(162622325664114121, 86, '{"choices":[{"index":0,"message":{"role":"assistant","content":"85"},"finish_reason":"stop"}],"usage":{"prompt_tokens":352,"completion_tokens":20,"total_tokens":372}}', false),
	(162622325664114121, 87, '{"reason":"as scripted","run":[],"then":"finish","answer":["technical","billing"],"note":""}', false),
	(162622325664114121, 89, '', false),
	(162622325664114121, 91, '{"inputs":[],"context":["technical","billing"]}', false),
	(162622325664114121, 94, 'You manage a team.', false),
	(162622325664114121, 95, '<output of="technical">
We send a new one. [Offer a replacement]
</output>

<output of="billing">
One charge is undone.
</output>

Write one reply, without tags, that has every fact and step of these answers, once. Add nothing.', false),
	(162622325664114121, 97, '{"model":"scripted","messages":[{"role":"system","content":"You manage a team."},{"role":"user","content":"95"}]}', false),
	(162622325664114121, 98, 'Merged. [We send a new one; One charge is undone]', false),
	(162622325664114121, 99, '{"choices":[{"index":0,"message":{"role":"assistant","content":"98"},"finish_reason":"stop"}],"usage":{"prompt_tokens":62,"completion_tokens":12,"total_tokens":74}}', false),
	(162622326317372144, 1, '{"ticket":"Order 17 came broken, and I was charged twice."}', false),
	(162622326317372144, 2, 'process: hierarchical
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
	(162622326317372144, 5, '{"inputs":["ticket"],"context":[]}', false),
	(162622326317372144, 7, 'model: scripted
settings: {}
tools: [["delegate","Hand a part of the job to a coworker, who gets your inputs too. Calls run at once. Coworkers:\n- Writer: Do the Writer''s work well\n- Finder: Do the Finder''s work well (tools: look_up)",{"type":"object","properties":{"coworker":{"type":"string","enum":["Writer","Finder"]},"task":{"type":"string","description":"what to produce"},"expected_output":{"type":"string","description":"in what form"},"leave_alone":{"type":"string","description":"what not to do"},"use_results":{"type":"array","items":{"type":"string"},"description":"ids of earlier results that it needs"}},"required":["coworker","task","expected_output"]}]]
schema: null', false),
	(162622326317372144, 9, 'You are manager. 
Your goal: Split the job, delegate each part, and answer once it is done.', false),
	(162622326317372144, 10, 'Answer this: Order 17 came broken, and I was charged twice.

Expected output: A short text', false),
	(162622326317372144, 12, '{"model":"scripted","tools":[{"type":"function","function":{"name":"delegate","description":"Hand a part of the job to a coworker, who gets your inputs too. Calls run at once. Coworkers:\n- Writer: Do the Writer''s work well\n- Finder: Do the Finder''s work well (tools: look_up)","parameters":{"type":"object","properties":{"coworker":{"type":"string","enum":["Writer","Finder"]},"task":{"type":"string","description":"what to produce"},"expected_output":{"type":"string","description":"in what form"},"leave_alone":{"type":"string","description":"what not to do"},"use_results":{"type":"array","items":{"type":"string"},"description":"ids of earlier results that it needs"}},"required":["coworker","task","expected_output"]}}}],"messages":[{"role":"system","content":"9"},{"role":"user","content":"10"}]}', false),
	(162622326317372144, 13, 'http://127.0.0.1:46585/v1/chat/completions', false),
	(162622326317372144, 14, '{"coworker":"Writer","task":"Find the parcel","expected_output":"One line"}', false),
	(162622326317372144, 15, '{"choices":[{"index":0,"message":{"role":"assistant","content":null,"tool_calls":[{"id":"call_1_0","type":"function","function":{"name":"delegate","arguments":"14"}}]},"finish_reason":"tool_calls"}],"usage":{"prompt_tokens":46,"completion_tokens":1,"total_tokens":47}}', false),
	(162622326317372144, 16, '', false),
	(162622326317372144, 17, '{"calls":[["call_1_0","delegate","14"]]}', false),
	(162622326317372144, 19, '{"brief":"Find the parcel\n\nExpected output: One line","inputs":["ticket"],"context":[]}', false),
	(162622326317372144, 21, 'model: scripted
settings: {}', false),
	(162622326317372144, 23, 'You are Writer. You work for a shop.
Your goal: Do the Writer''s work well', false),
	(162622326317372144, 24, 'Find the parcel

Expected output: One line
Only if this is outside your role, reply NOT_MY_ROLE and why.

<ticket>
Order 17 came broken, and I was charged twice.
</ticket>', false),
	(162622326317372144, 26, '{"model":"scripted","messages":[{"role":"system","content":"23"},{"role":"user","content":"24"}]}', false),
	(162622326317372144, 27, 'http://127.0.0.1:33039/v1/chat/completions', false),
	(162622326317372144, 28, '{"choices":[{"index":0,"message":{"role":"assistant","content":"NOT_MY_ROLE I only write."},"finish_reason":"stop"}],"usage":{"prompt_tokens":62,"completion_tokens":6,"total_tokens":68}}', false),
	(162622326317372144, 29, 'NOT_MY_ROLE I only write.', false),
	(162622326317372144, 32, 'Error: Writer failed: ''Writer'' declined the brief: I only write.. Do not make up its result.', false),
	(162622326317372144, 34, ',{"role":"assistant","content":"","tool_calls":[{"id":"call_1_0","type":"function","function":{"name":"delegate","arguments":"14"}}]},{"role":"tool","content":"32","tool_call_id":"call_1_0"}]}', false),
	(162622326317372144, 35, '{"coworker":"Finder","task":"Find the parcel","expected_output":"One line","leave_alone":"The bill"}', false),
	(162622326317372144, 36, '{"choices":[{"index":0,"message":{"role":"assistant","content":null,"tool_calls":[{"id":"call_2_0","type":"function","function":{"name":"delegate","arguments":"35"}}]},"finish_reason":"tool_calls"}],"usage":{"prompt_tokens":70,"completion_tokens":1,"total_tokens":71}}', false),
	(162622326317372144, 37, '{"calls":[["call_2_0","delegate","35"]]}', false),
	(162622326317372144, 39, '{"brief":"Find the parcel\n\nExpected output: One line\nLeave alone: The bill","inputs":["ticket"],"context":[]}', false),
	(162622326317372144, 41, 'model: scripted
settings: {}
tools: [["look_up","Find an order.",{"additionalProperties":false,"properties":{"order":{"type":"integer"}},"required":["order"],"type":"object"}]]
schema: null', false),
	(162622326317372144, 43, 'You are Finder. You work for a shop.
Your goal: Do the Finder''s work well', false),
	(162622326317372144, 44, 'Find the parcel

Expected output: One line
Leave alone: The bill
Only if this is outside your role, reply NOT_MY_ROLE and why.

<ticket>
Order 17 came broken, and I was charged twice.
</ticket>', false),
	(162622326317372144, 46, '{"model":"scripted","tools":[{"type":"function","function":{"name":"look_up","description":"Find an order.","parameters":{"additionalProperties":false,"properties":{"order":{"type":"integer"}},"required":["order"],"type":"object"}}}],"messages":[{"role":"system","content":"43"},{"role":"user","content":"44"}]}', false),
	(162622326317372144, 47, 'http://127.0.0.1:42797/v1/chat/completions', false),
	(162622326317372144, 48, '{"choices":[{"index":0,"message":{"role":"assistant","content":null,"tool_calls":[{"id":"call_1_0","type":"function","function":{"name":"look_up","arguments":"{\"order\":17}"}}]},"finish_reason":"tool_calls"}],"usage":{"prompt_tokens":67,"completion_tokens":1,"total_tokens":68}}', false),
	(162622326317372144, 49, '{"calls":[["call_1_0","look_up","{\"order\":17}"]]}', false),
	(162622326317372144, 51, '{"order":17}', false),
	(162622326317372144, 53, 'parcel 17 left the depot', false),
	(162622326317372144, 56, ',{"role":"assistant","content":"","tool_calls":[{"id":"call_1_0","type":"function","function":{"name":"look_up","arguments":"{\"order\":17}"}}]},{"role":"tool","content":"parcel 17 left the depot","tool_call_id":"call_1_0"}]}', false),
	(162622326317372144, 57, '{"choices":[{"index":0,"message":{"role":"assistant","content":"It left on Monday."},"finish_reason":"stop"}],"usage":{"prompt_tokens":74,"completion_tokens":4,"total_tokens":78}}', false),
	(162622326317372144, 58, 'It left on Monday.', false),
	(162622326317372144, 60, '<result id="r2">
It left on Monday.
</result>', false),
	(162622326317372144, 62, ',{"role":"assistant","content":"","tool_calls":[{"id":"call_2_0","type":"function","function":{"name":"delegate","arguments":"35"}}]},{"role":"tool","content":"<result id=\"r2\">\nIt left on Monday.\n</result>","tool_call_id":"call_2_0"}]}', false),
	(162622326317372144, 63, '{"choices":[{"index":0,"message":{"role":"assistant","content":null,"tool_calls":[{"id":"call_3_0","type":"function","function":{"name":"delegate","arguments":"35"}}]},"finish_reason":"tool_calls"}],"usage":{"prompt_tokens":81,"completion_tokens":1,"total_tokens":82}}', false),
	(162622326317372144, 64, '{"calls":[["call_3_0","delegate","35"]]}', false),
	(162622326317372144, 67, 'You asked for this before. Use the result r2, and do not ask again.', false),
	(162622326317372144, 69, ',{"role":"assistant","content":"","tool_calls":[{"id":"call_3_0","type":"function","function":{"name":"delegate","arguments":"35"}}]},{"role":"tool","content":"67","tool_call_id":"call_3_0"}]}', false),
	(162622326317372144, 70, '{"coworker":"Nobody","task":"Write the letter","expected_output":"One line"}', false),
	(162622326317372144, 71, '{"choices":[{"index":0,"message":{"role":"assistant","content":null,"tool_calls":[{"id":"call_4_0","type":"function","function":{"name":"delegate","arguments":"70"}}]},"finish_reason":"tool_calls"}],"usage":{"prompt_tokens":99,"completion_tokens":1,"total_tokens":100}}', false),
	(162622326317372144, 72, '{"calls":[["call_4_0","delegate","70"]]}', false),
	(162622326317372144, 74, 'Error: delegate did not run. coworker must be one of ''Writer'' and ''Finder'', not ''Nobody''. Correct the arguments.', false),
	(162622326317372144, 78, ',{"role":"assistant","content":"","tool_calls":[{"id":"call_4_0","type":"function","function":{"name":"delegate","arguments":"70"}}]},{"role":"tool","content":"74","tool_call_id":"call_4_0"}]}', false),
	(162622326317372144, 79, '{"coworker":"Writer","task":"Write the letter","expected_output":"One line","use_results":["r2"]}', false),
	(162622326317372144, 80, '{"choices":[{"index":0,"message":{"role":"assistant","content":null,"tool_calls":[{"id":"call_5_0","type":"function","function":{"name":"delegate","arguments":"79"}}]},"finish_reason":"tool_calls"}],"usage":{"prompt_tokens":127,"completion_tokens":1,"total_tokens":128}}', false),
	(162622326317372144, 81, '{"calls":[["call_5_0","delegate","79"]]}', false),
	(162622326317372144, 83, '{"brief":"Write the letter\n\nExpected output: One line","inputs":["ticket"],"context":["r2"]}', false),
	(162622326317372144, 86, 'Write the letter

Expected output: One line
Only if this is outside your role, reply NOT_MY_ROLE and why.

<ticket>
Order 17 came broken, and I was charged twice.
</ticket>

<output of="r2">
It left on Monday.
</output>', false),
	(162622326317372144, 88, '{"model":"scripted","messages":[{"role":"system","content":"23"},{"role":"user","content":"86"}]}', false),
	(162622326317372144, 89, '{"choices":[{"index":0,"message":{"role":"assistant","content":"Dear customer, it left."},"finish_reason":"stop"}],"usage":{"prompt_tokens":74,"completion_tokens":5,"total_tokens":79}}', false),
	(162622326317372144, 90, 'Dear customer, it left.', false),
	(162622326317372144, 92, '<result id="r4">
Dear customer, it left.
</result>', false),
	(162622326317372144, 94, ',{"role":"assistant","content":"","tool_calls":[{"id":"call_5_0","type":"function","function":{"name":"delegate","arguments":"79"}}]},{"role":"tool","content":"92","tool_call_id":"call_5_0"}]}', false),
	(162622326317372144, 95, '{"choices":[{"index":0,"message":{"role":"assistant","content":"Done. [It left on Monday; Dear customer]"},"finish_reason":"stop"}],"usage":{"prompt_tokens":140,"completion_tokens":10,"total_tokens":150}}', false),
	(162622326317372144, 96, 'Done. [It left on Monday; Dear customer]', false),
	(162622326885148996, 1, '{"complaints":["A cracked vase.","A double charge.","A rude driver.","A torn box."]}', false),
	(162622326885148996, 2, 'process: sequential
task labels
Label each of {complaints}.
A short text
by Sorter
task damaged
You are Sorter. You work for a shop.
Your goal: Do the Sorter''s work well
tools: ', false),
	(162622326885148996, 5, '{"inputs":["complaints"],"context":[]}', false),
	(162622326885148996, 8, 'model: scripted
settings: {}
tools: []
schema: {"type":"object","properties":{"items":{"type":"array","items":{"type":"object","properties":{"id":{"type":"integer"},"result":{"properties":{"topic":{"enum":["billing","damage","other"],"type":"string"}},"required":["topic"],"type":"object"}},"required":["id","result"]}}},"required":["items"]}', false),
	(162622326885148996, 10, 'You are Sorter. You work for a shop.
Your goal: Do the Sorter''s work well', false),
	(162622326885148996, 11, 'Label each of the items below.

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
	(162622326885148996, 13, '{"model":"scripted","messages":[{"role":"system","content":"10"},{"role":"user","content":"11"}],"response_format":{"type":"json_schema","json_schema":{"name":"answer","strict":true,"schema":{"type":"object","properties":{"items":{"type":"array","items":{"type":"object","properties":{"id":{"type":"integer"},"result":{"properties":{"topic":{"enum":["billing","damage","other"],"type":"string"}},"required":["topic"],"type":"object","additionalProperties":false}},"required":["id","result"],"additionalProperties":false}}},"required":["items"],"additionalProperties":false}}}}', false),
	(162622326885148996, 14, 'http://127.0.0.1:46083/v1/chat/completions', false),
	(162622326885148996, 15, '{"items":[{"id":0,"result":{"topic":"damage"}},{"id":2,"result":{"topic":"other"}}]}', false),
	(162622326885148996, 16, '{"choices":[{"index":0,"message":{"role":"assistant","content":"15"},"finish_reason":"stop"}],"usage":{"prompt_tokens":101,"completion_tokens":21,"total_tokens":122}}', false),
	(162622326885148996, 19, 'Label each of the items below.

Expected output: A short text
Give one result for each item, with its id.
Reply with JSON only: {"items": [{"id": integer, "result": {"topic": "billing"|"damage"|"other"}}, ...]}

<item id="1">
A double charge.
</item>

Item 1 is asked for again: it had no result', false),
	(162622326885148996, 21, '{"model":"scripted","messages":[{"role":"system","content":"10"},{"role":"user","content":"19"}],"response_format":{"type":"json_schema","json_schema":{"name":"answer","strict":true,"schema":{"type":"object","properties":{"items":{"type":"array","items":{"type":"object","properties":{"id":{"type":"integer"},"result":{"properties":{"topic":{"enum":["billing","damage","other"],"type":"string"}},"required":["topic"],"type":"object","additionalProperties":false}},"required":["id","result"],"additionalProperties":false}}},"required":["items"],"additionalProperties":false}}}}', false),
	(162622326885148996, 22, '{"items":[{"id":1,"result":{"topic":"billing"}}]}', false),
	(162622326885148996, 23, '{"choices":[{"index":0,"message":{"role":"assistant","content":"22"},"finish_reason":"stop"}],"usage":{"prompt_tokens":93,"completion_tokens":12,"total_tokens":105}}', false),
	(162622326885148996, 24, '', false),
	(162622326885148996, 28, 'Label each of the items below.

Expected output: A short text
Give one result for each item, with its id.
Reply with JSON only: {"items": [{"id": integer, "result": {"topic": "billing"|"damage"|"other"}}, ...]}

<item id="3">
A torn box.
</item>', false),
	(162622326885148996, 30, '{"model":"scripted","messages":[{"role":"system","content":"10"},{"role":"user","content":"28"}],"response_format":{"type":"json_schema","json_schema":{"name":"answer","strict":true,"schema":{"type":"object","properties":{"items":{"type":"array","items":{"type":"object","properties":{"id":{"type":"integer"},"result":{"properties":{"topic":{"enum":["billing","damage","other"],"type":"string"}},"required":["topic"],"type":"object","additionalProperties":false}},"required":["id","result"],"additionalProperties":false}}},"required":["items"],"additionalProperties":false}}}}', false),
	(162622326885148996, 31, '{"items":[{"id":3,"result":{"topic":"damage"}}]}', false),
	(162622326885148996, 32, '{"choices":[{"index":0,"message":{"role":"assistant","content":"31"},"finish_reason":"stop"}],"usage":{"prompt_tokens":80,"completion_tokens":12,"total_tokens":92}}', false),
	(162622326885148996, 33, '[{"topic":"damage"},{"topic":"billing"},{"topic":"other"},{"topic":"damage"}]', false),
	(162622326885148996, 35, '{"inputs":["complaints"],"context":["labels"]}', false),
	(162622326885148996, 37, 'input complaints
output of labels: 3406feba409e0659', false),
	(162622326885148996, 39, '["A cracked vase.","A torn box."]', false),
	(162622327147836175, 1, '{"ticket":"Order 17 came broken, and I was charged twice."}', false),
	(162622327147836175, 2, 'process: sequential
task reply
Answer this: {ticket}
A short text
by Clerk
You are Clerk. You work for a shop.
Your goal: Do the Clerk''s work well
tools: ', false),
	(162622327147836175, 5, '{"inputs":["ticket"],"context":[]}', false),
	(162622327147836175, 7, 'model: scripted
settings: {}', false),
	(162622327147836175, 9, 'You are Clerk. You work for a shop.
Your goal: Do the Clerk''s work well', false),
	(162622327147836175, 10, 'Answer this: Order 17 came broken, and I was charged twice.

Expected output: A short text', false),
	(162622327147836175, 12, '{"model":"scripted","messages":[{"role":"system","content":"9"},{"role":"user","content":"10"}]}', false),
	(162622327147836175, 13, 'http://127.0.0.1:39281/v1/chat/completions', false),
	(162622327147836175, 14, '{"choices":[{"index":0,"message":{"role":"assistant","content":"Tough luck."},"finish_reason":"stop"}],"usage":{"prompt_tokens":41,"completion_tokens":2,"total_tokens":43}}', false),
	(162622327147836175, 15, 'Tough luck.', false),
	(162622327147836175, 17, '4054e6d5dd4b30d6', false),
	(162622327147836175, 19, '[false,"Apologise first."]', false),
	(162622327147836175, 21, 'That answer was rejected: Apologise first.
Give a corrected answer in full.', false),
	(162622327147836175, 23, ',{"role":"assistant","content":"Tough luck."},{"role":"user","content":"21"}]}', false),
	(162622327147836175, 24, '{"choices":[{"index":0,"message":{"role":"assistant","content":"Sorry."},"finish_reason":"stop"}],"usage":{"prompt_tokens":63,"completion_tokens":1,"total_tokens":64}}', false),
	(162622327147836175, 25, 'Sorry.', false),
	(162622327147836175, 27, '26c10df5beb64a5f', false),
	(162622327147836175, 29, '[true,"Sorry."]', false),
	(162622327147836175, 32, 'model: scripted
settings: {}
tools: []
schema: {"properties":{"feedback":{"type":"string"},"passed":{"type":"boolean"}},"required":["feedback","passed"],"type":"object"}', false),
	(162622327147836175, 34, 'Does the output meet this rule? Rule: Names a day.
Reply with JSON only: {"feedback": string, "passed": boolean}

<output of="reply">
Sorry.
</output>', false),
	(162622327147836175, 36, '{"model":"scripted","messages":[{"role":"user","content":"34"}],"response_format":{"type":"json_schema","json_schema":{"name":"answer","strict":true,"schema":{"properties":{"feedback":{"type":"string"},"passed":{"type":"boolean"}},"required":["feedback","passed"],"type":"object","additionalProperties":false}}}}', false),
	(162622327147836175, 37, '{"choices":[{"index":0,"message":{"role":"assistant","content":"{\"feedback\":\"It names no day.\",\"passed\":false}"},"finish_reason":"stop"}],"usage":{"prompt_tokens":38,"completion_tokens":11,"total_tokens":49}}', false),
	(162622327147836175, 38, '{"feedback":"It names no day.","passed":false}', false),
	(162622327147836175, 40, 'That answer was rejected: It names no day.
Give a corrected answer in full.', false),
	(162622327147836175, 42, ',{"role":"assistant","content":"Sorry."},{"role":"user","content":"40"}]}', false),
	(162622327147836175, 43, '{"choices":[{"index":0,"message":{"role":"assistant","content":"Sorry, it comes on Friday."},"finish_reason":"stop"}],"usage":{"prompt_tokens":84,"completion_tokens":6,"total_tokens":90}}', false),
	(162622327147836175, 44, 'Sorry, it comes on Friday.', false),
	(162622327147836175, 46, '5989e667d676019d', false),
	(162622327147836175, 48, '[true,"Sorry, it comes on Friday."]', false),
	(162622327147836175, 52, 'Does the output meet this rule? Rule: Names a day.
Reply with JSON only: {"feedback": string, "passed": boolean}

<output of="reply">
Sorry, it comes on Friday.
</output>', false),
	(162622327147836175, 54, '{"model":"scripted","messages":[{"role":"user","content":"52"}],"response_format":{"type":"json_schema","json_schema":{"name":"answer","strict":true,"schema":{"properties":{"feedback":{"type":"string"},"passed":{"type":"boolean"}},"required":["feedback","passed"],"type":"object","additionalProperties":false}}}}', false),
	(162622327147836175, 55, '{"choices":[{"index":0,"message":{"role":"assistant","content":"{\"feedback\":\"Good. []\",\"passed\":true}"},"finish_reason":"stop"}],"usage":{"prompt_tokens":43,"completion_tokens":9,"total_tokens":52}}', false),
	(162622327147836175, 56, '{"feedback":"Good. []","passed":true}', false),
	(162622327503412089, 1, '{}', false),
	(162622327503412089, 2, '', false),
	(162622327503412089, 6, '{"request":"Greet the customer."}', false),
	(162622327503412089, 8, '{"inputs":["request"],"context":[]}', false),
	(162622327503412089, 10, 'model: scripted
settings: {}', false),
	(162622327503412089, 12, 'You are Greeter. You work for a shop.
Your goal: Do the Greeter''s work well', false),
	(162622327503412089, 13, 'Greet the customer.

Expected output: Your answer.', false),
	(162622327503412089, 15, '{"model":"scripted","messages":[{"role":"system","content":"12"},{"role":"user","content":"13"}]}', false),
	(162622327503412089, 16, 'http://127.0.0.1:40407/v1/chat/completions', false),
	(162622327503412089, 17, '{"choices":[{"index":0,"message":{"role":"assistant","content":"Good day."},"finish_reason":"stop"}],"usage":{"prompt_tokens":32,"completion_tokens":2,"total_tokens":34}}', false),
	(162622327503412089, 18, 'Good day.', false),
	(162622327503412089, 21, 'Name a vase.', false),
	(162622327503412089, 23, '{"model":"scripted","messages":[{"role":"user","content":"Name a vase."}]}', false),
	(162622327503412089, 24, 'http://127.0.0.1:42429/v1/chat/completions', false),
	(162622327503412089, 25, '{"choices":[{"index":0,"message":{"role":"assistant","content":"No idea."},"finish_reason":"stop"}],"usage":{"prompt_tokens":4,"completion_tokens":2,"total_tokens":6}}', false),
	(162622327503412089, 26, 'No idea.', false),
	(162622327503412089, 28, 'model: scripted
settings: {}
tools: []
schema: {"properties":{"topic":{"enum":["billing","damage","other"],"type":"string"}},"required":["topic"],"type":"object"}', false),
	(162622327503412089, 30, 'A cracked vase.
Reply with JSON only: {"topic": "billing"|"damage"|"other"}', false),
	(162622327503412089, 32, '{"model":"scripted","messages":[{"role":"user","content":"30"}],"response_format":{"type":"json_schema","json_schema":{"name":"answer","strict":true,"schema":{"properties":{"topic":{"enum":["billing","damage","other"],"type":"string"}},"required":["topic"],"type":"object","additionalProperties":false}}}}', false),
	(162622327503412089, 33, '{"choices":[{"index":0,"message":{"role":"assistant","content":"{\"topic\":\"damage\"}"},"finish_reason":"stop"}],"usage":{"prompt_tokens":19,"completion_tokens":4,"total_tokens":23}}', false),
	(162622327503412089, 34, '{"topic":"damage"}', false),
	(162622327503412089, 36, 'model: scripted
settings: {}
tools: []
schema: {"properties":{"level":{"type":"integer"},"due":{"format":"date","type":"string"}},"required":["level","due"],"type":"object"}', false),
	(162622327503412089, 38, 'A cracked vase.
Reply with JSON only: {"level": integer, "due": date}', false),
	(162622327503412089, 40, '{"model":"scripted","messages":[{"role":"user","content":"38"}],"response_format":{"type":"json_schema","json_schema":{"name":"answer","strict":true,"schema":{"properties":{"level":{"type":"integer"},"due":{"format":"date","type":"string"}},"required":["level","due"],"type":"object","additionalProperties":false}}}}', false),
	(162622327503412089, 41, '{"choices":[{"index":0,"message":{"role":"assistant","content":"{\"level\":2,\"due\":\"2026-05-04\"}"},"finish_reason":"stop"}],"usage":{"prompt_tokens":18,"completion_tokens":7,"total_tokens":25}}', false),
	(162622327503412089, 42, '{"level":2,"due":"2026-05-04"}', false),
	(162622327503412089, 47, 'Be strict.', false),
	(162622327503412089, 48, 'A double charge.
Reply with JSON only: {"topic": "billing"|"damage"|"other"}', false),
	(162622327503412089, 50, '{"model":"scripted","messages":[{"role":"system","content":"Be strict."},{"role":"user","content":"48"}],"response_format":{"type":"json_schema","json_schema":{"name":"answer","strict":true,"schema":{"properties":{"topic":{"enum":["billing","damage","other"],"type":"string"}},"required":["topic"],"type":"object","additionalProperties":false}}}}', false),
	(162622327503412089, 51, '{"choices":[{"index":0,"message":{"role":"assistant","content":"No idea."},"finish_reason":"stop"}],"usage":{"prompt_tokens":22,"completion_tokens":2,"total_tokens":24}}', false),
	(162622327503412089, 53, 'That reply cannot be used: there is no JSON in it. Reply again, with JSON only.', false),
	(162622327503412089, 55, ',{"role":"assistant","content":"No idea."},{"role":"user","content":"53"}],"response_format":{"type":"json_schema","json_schema":{"name":"answer","strict":true,"schema":{"properties":{"topic":{"enum":["billing","damage","other"],"type":"string"}},"required":["topic"],"type":"object","additionalProperties":false}}}}', false),
	(162622327503412089, 56, '{"choices":[{"index":0,"message":{"role":"assistant","content":"{\"topic\":\"billing\"}"},"finish_reason":"stop"}],"usage":{"prompt_tokens":45,"completion_tokens":4,"total_tokens":49}}', false),
	(162622327503412089, 57, '{"topic":"billing"}', false),
	(162622327503412089, 60, 'A torn box.
Reply with JSON only: {"topic": "billing"|"damage"|"other"}', false),
	(162622327503412089, 62, '{"model":"scripted","messages":[{"role":"user","content":"60"}],"response_format":{"type":"json_schema","json_schema":{"name":"answer","strict":true,"schema":{"properties":{"topic":{"enum":["billing","damage","other"],"type":"string"}},"required":["topic"],"type":"object","additionalProperties":false}}}}', false),
	(162622327503412089, 63, 'http://127.0.0.1:39071/v1/chat/completions', false),
	(162622327503412089, 64, '{"choices":[{"index":0,"message":{"role":"assistant","content":"{\"topic\":\"damage\"}"},"finish_reason":"stop"}],"usage":{"prompt_tokens":18,"completion_tokens":4,"total_tokens":22}}', false),
	(162622327503412089, 66, '{"ticket":"Order 17 came broken, and I was charged twice."}', false),
	(162622327503412089, 68, '{"inputs":["ticket"],"context":[]}', false),
	(162622327503412089, 71, 'You are Analyst. You work for a shop.
Your goal: Do the Analyst''s work well', false),
	(162622327503412089, 72, 'Summarise: Order 17 came broken, and I was charged twice.

Expected output: A short text', false),
	(162622327503412089, 74, '{"model":"scripted","messages":[{"role":"system","content":"71"},{"role":"user","content":"72"}]}', false),
	(162622327503412089, 75, 'http://127.0.0.1:39205/v1/chat/completions', false),
	(162622327503412089, 76, '{"choices":[{"index":0,"message":{"role":"assistant","content":"A parcel broke."},"finish_reason":"stop"}],"usage":{"prompt_tokens":42,"completion_tokens":3,"total_tokens":45}}', false),
	(162622327503412089, 77, 'A parcel broke.', false),
	(162622327503412089, 79, '{"inputs":[],"context":["summary"]}', false),
	(162622327503412089, 82, 'You are Lawyer. You work for a shop.
Your goal: Do the Lawyer''s work well', false),
	(162622327503412089, 83, 'Rate the risk.

Expected output: A short text
Write it in Markdown.

<output of="summary">
A parcel broke.
</output>', false),
	(162622327503412089, 85, '{"model":"scripted","messages":[{"role":"system","content":"82"},{"role":"user","content":"83"}]}', false),
	(162622327503412089, 86, 'http://127.0.0.1:38583/v1/chat/completions', false),
	(162622327503412089, 87, '{"choices":[{"index":0,"message":{"role":"assistant","content":"Low. [A parcel broke]"},"finish_reason":"stop"}],"usage":{"prompt_tokens":48,"completion_tokens":5,"total_tokens":53}}', false),
	(162622327503412089, 88, 'Low. [A parcel broke]', false),
	(162622327503412089, 90, '{"inputs":["ticket"],"context":["summary","risk"]}', false),
	(162622327503412089, 93, 'You are Writer. You work for a shop.
Your goal: Do the Writer''s work well', false),
	(162622327503412089, 94, 'Write the reply.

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
	(162622327503412089, 96, '{"model":"scripted","messages":[{"role":"system","content":"93"},{"role":"user","content":"94"}]}', false),
	(162622327503412089, 97, 'http://127.0.0.1:39451/v1/chat/completions', false),
	(162622327503412089, 98, '{"choices":[{"index":0,"message":{"role":"assistant","content":"Sorry. [A parcel broke; Low.; charged twice]"},"finish_reason":"stop"}],"usage":{"prompt_tokens":73,"completion_tokens":11,"total_tokens":84}}', false),
	(162622327503412089, 99, 'Sorry. [A parcel broke; Low.; charged twice]', false),
	(162622328072026895, 1, '{"ticket":"Order 17 came broken, and I was charged twice."}', false),
	(162622328072026895, 2, 'process: sequential
task reply
Answer this: {ticket}
A short text
by Clerk
You are Clerk. You work for a shop.
Your goal: Do the Clerk''s work well
tools: courier', false),
	(162622328072026895, 5, '{"inputs":["ticket"],"context":[]}', false),
	(162622328072026895, 7, 'model: scripted
settings: {}
tools: [["delegate","Hand a part of the job to a coworker, who gets your inputs too. Calls run at once. Coworkers:\n- Porter: Do the Porter''s work well",{"type":"object","properties":{"coworker":{"type":"string","enum":["Porter"]},"task":{"type":"string","description":"what to produce"},"expected_output":{"type":"string","description":"in what form"},"leave_alone":{"type":"string","description":"what not to do"},"use_results":{"type":"array","items":{"type":"string"},"description":"ids of earlier results that it needs"}},"required":["coworker","task","expected_output"]}],["courier","Book a courier.",{"additionalProperties":false,"properties":{"order":{"type":"integer"}},"required":["order"],"type":"object"}]]
schema: null', false),
	(162622328072026895, 9, 'You are Clerk. You work for a shop.
Your goal: Do the Clerk''s work well', false),
	(162622328072026895, 10, 'Answer this: Order 17 came broken, and I was charged twice.

Expected output: A short text', false),
	(162622328072026895, 12, '{"model":"scripted","tools":[{"type":"function","function":{"name":"delegate","description":"Hand a part of the job to a coworker, who gets your inputs too. Calls run at once. Coworkers:\n- Porter: Do the Porter''s work well","parameters":{"type":"object","properties":{"coworker":{"type":"string","enum":["Porter"]},"task":{"type":"string","description":"what to produce"},"expected_output":{"type":"string","description":"in what form"},"leave_alone":{"type":"string","description":"what not to do"},"use_results":{"type":"array","items":{"type":"string"},"description":"ids of earlier results that it needs"}},"required":["coworker","task","expected_output"]}}},{"type":"function","function":{"name":"courier","description":"Book a courier.","parameters":{"additionalProperties":false,"properties":{"order":{"type":"integer"}},"required":["order"],"type":"object"}}}],"messages":[{"role":"system","content":"9"},{"role":"user","content":"10"}]}', false),
	(162622328072026895, 13, 'http://127.0.0.1:42265/v1/chat/completions', false),
	(162622328072026895, 14, '{"coworker":"Porter","task":"Price the vase","expected_output":"One line"}', false),
	(162622328072026895, 15, '{"choices":[{"index":0,"message":{"role":"assistant","content":null,"tool_calls":[{"id":"call_1_0","type":"function","function":{"name":"courier","arguments":"{\"order\":17}"}},{"id":"call_1_1","type":"function","function":{"name":"delegate","arguments":"14"}}]},"finish_reason":"tool_calls"}],"usage":{"prompt_tokens":41,"completion_tokens":1,"total_tokens":42}}', false),
	(162622328072026895, 16, '', false),
	(162622328072026895, 17, '{"calls":[["call_1_0","courier","{\"order\":17}"],["call_1_1","delegate","14"]]}', false),
	(162622328072026895, 19, '{"order":17}', false),
	(162622328072026895, 22, '{"brief":"Price the vase\n\nExpected output: One line","inputs":["ticket"],"context":[]}', false),
	(162622328072026895, 24, 'model: scripted
settings: {}', false),
	(162622328072026895, 26, 'You are Porter. You work for a shop.
Your goal: Do the Porter''s work well', false),
	(162622328072026895, 27, 'Price the vase

Expected output: One line
Only if this is outside your role, reply NOT_MY_ROLE and why.

<ticket>
Order 17 came broken, and I was charged twice.
</ticket>', false),
	(162622328072026895, 29, '{"model":"scripted","messages":[{"role":"system","content":"26"},{"role":"user","content":"27"}]}', false),
	(162622328072026895, 30, 'http://127.0.0.1:43517/v1/chat/completions', false),
	(162622328072026895, 31, 'Error: ConnectionError: the courier does not answer', false),
	(162622328072026895, 32, '{"failure":"tool-error","message":"courier raised ConnectionError: the courier does not answer (programs.py, line 186)","of_input":false}', false),
	(162622328072026895, 33, '{"choices":[{"index":0,"message":{"role":"assistant","content":"NOT_MY_ROLE I only carry."},"finish_reason":"stop"}],"usage":{"prompt_tokens":62,"completion_tokens":6,"total_tokens":68}}', false),
	(162622328072026895, 34, 'NOT_MY_ROLE I only carry.', false),
	(162622328072026895, 38, 'courier({"order":17})
delegate({"coworker":"Porter","task":"Price the vase","expected_output":"One line"})', false),
	(162622328072026895, 39, 'Error: Porter failed: ''Porter'' declined the brief: I only carry.. Do not make up its result.', false),
	(162622328072026895, 41, ',{"role":"assistant","content":"","tool_calls":[{"id":"call_1_0","type":"function","function":{"name":"courier","arguments":"{\"order\":17}"}},{"id":"call_1_1","type":"function","function":{"name":"delegate","arguments":"14"}}]},{"role":"tool","content":"31","tool_call_id":"call_1_0"},{"role":"tool","content":"39","tool_call_id":"call_1_1"}]}', false),
	(162622328072026895, 42, '{"choices":[{"index":0,"message":{"role":"assistant","content":"A courier is on the way."},"finish_reason":"stop"}],"usage":{"prompt_tokens":78,"completion_tokens":6,"total_tokens":84}}', false),
	(162622328072026895, 43, 'A courier is on the way.', false),
	(162622328255192609, 1, '{"ticket":"Order 17 came broken, and I was charged twice."}', false),
	(162622328255192609, 2, 'process: sequential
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
	(162622328255192609, 5, '{"inputs":[],"context":[]}', false),
	(162622328255192609, 7, 'model: scripted
settings: {}', false),
	(162622328255192609, 9, 'You are Analyst. You work for a shop.
Your goal: Do the Analyst''s work well', false),
	(162622328255192609, 10, 'Summarise the day.

Expected output: A short text', false),
	(162622328255192609, 12, '{"model":"scripted","messages":[{"role":"system","content":"9"},{"role":"user","content":"10"}]}', false),
	(162622328255192609, 13, 'http://127.0.0.1:33447/v1/chat/completions', false),
	(162622328255192609, 14, '{"choices":[{"index":0,"message":{"role":"assistant","content":"A parcel broke."},"finish_reason":"stop"}],"usage":{"prompt_tokens":32,"completion_tokens":3,"total_tokens":35}}', false),
	(162622328255192609, 15, 'A parcel broke.', false),
	(162622328255192609, 17, '{"inputs":["ticket"],"context":["summary"]}', false),
	(162622328255192609, 19, 'model: scripted
settings: {}
tools: [["send_mail","Write to the customer.",{"additionalProperties":false,"properties":{"text":{"type":"string"}},"required":["text"],"type":"object"}]]
schema: null', false),
	(162622328255192609, 21, 'You are Clerk. You work for a shop.
Your goal: Do the Clerk''s work well', false),
	(162622328255192609, 22, 'Answer this: Order 17 came broken, and I was charged twice.

Expected output: A short text

<output of="summary">
A parcel broke.
</output>', false),
	(162622328255192609, 24, '{"model":"scripted","tools":[{"type":"function","function":{"name":"send_mail","description":"Write to the customer.","parameters":{"additionalProperties":false,"properties":{"text":{"type":"string"}},"required":["text"],"type":"object"}}}],"messages":[{"role":"system","content":"21"},{"role":"user","content":"22"}]}', false),
	(162622328255192609, 25, 'http://127.0.0.1:36179/v1/chat/completions', false),
	(162622328255192609, 26, '{"choices":[{"index":0,"message":{"role":"assistant","content":null,"tool_calls":[{"id":"call_1_0","type":"function","function":{"name":"send_mail","arguments":"{\"text\":\"an apology\"}"}}]},"finish_reason":"tool_calls"}],"usage":{"prompt_tokens":53,"completion_tokens":1,"total_tokens":54}}', false),
	(162622328255192609, 27, '', false),
	(162622328255192609, 28, '{"calls":[["call_1_0","send_mail","{\"text\":\"an apology\"}"]]}', false),
	(162622328255192609, 30, '{"text":"an apology"}', false),
	(162622328255192609, 32, 'mailed an apology', false),
	(162622328255192609, 35, ',{"role":"assistant","content":"","tool_calls":[{"id":"call_1_0","type":"function","function":{"name":"send_mail","arguments":"{\"text\":\"an apology\"}"}}]},{"role":"tool","content":"mailed an apology","tool_call_id":"call_1_0"}]}', false),
	(162622328255192609, 36, '{"choices":[{"index":0,"message":{"role":"assistant","content":"Sent. [mailed an apology]"},"finish_reason":"stop"}],"usage":{"prompt_tokens":58,"completion_tokens":6,"total_tokens":64}}', false),
	(162622328255192609, 37, 'Sent. [mailed an apology]', false),
	(162622328339580812, 1, '{"ticket":"Be warm."}', false),
	(162622328339580812, 2, 'process: sequential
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
	(162622328339580812, 5, '{"inputs":[],"context":[]}', false),
	(162622328339580812, 7, 'model: scripted
settings: {}', false),
	(162622328339580812, 9, 'You are Analyst. You work for a shop.
Your goal: Do the Analyst''s work well', false),
	(162622328339580812, 10, 'Summarise the day.

Expected output: A short text', false),
	(162622328339580812, 11, 'A parcel broke.', false),
	(162622328339580812, 13, '{"inputs":["ticket"],"context":["summary"]}', false),
	(162622328339580812, 15, 'model: scripted
settings: {}
tools: [["send_mail","Write to the customer.",{"additionalProperties":false,"properties":{"text":{"type":"string"}},"required":["text"],"type":"object"}]]
schema: null', false),
	(162622328339580812, 17, 'You are Clerk. You work for a shop.
Your goal: Do the Clerk''s work well', false),
	(162622328339580812, 18, 'Answer this: Be warm.

Expected output: A short text

<output of="summary">
A parcel broke.
</output>', false),
	(162622328339580812, 20, '{"model":"scripted","tools":[{"type":"function","function":{"name":"send_mail","description":"Write to the customer.","parameters":{"additionalProperties":false,"properties":{"text":{"type":"string"}},"required":["text"],"type":"object"}}}],"messages":[{"role":"system","content":"17"},{"role":"user","content":"18"}]}', false),
	(162622328339580812, 21, 'http://127.0.0.1:37135/v1/chat/completions', false),
	(162622328339580812, 22, '{"choices":[{"index":0,"message":{"role":"assistant","content":null,"tool_calls":[{"id":"call_1_0","type":"function","function":{"name":"send_mail","arguments":"{\"text\":\"an apology\"}"}}]},"finish_reason":"tool_calls"}],"usage":{"prompt_tokens":44,"completion_tokens":1,"total_tokens":45}}', false),
	(162622328339580812, 23, '', false),
	(162622328339580812, 24, '{"calls":[["call_1_0","send_mail","{\"text\":\"an apology\"}"]]}', false),
	(162622328339580812, 26, '{"text":"an apology"}', false),
	(162622328339580812, 27, 'mailed an apology', false),
	(162622328339580812, 30, ',{"role":"assistant","content":"","tool_calls":[{"id":"call_1_0","type":"function","function":{"name":"send_mail","arguments":"{\"text\":\"an apology\"}"}}]},{"role":"tool","content":"mailed an apology","tool_call_id":"call_1_0"}]}', false),
	(162622328339580812, 31, '{"choices":[{"index":0,"message":{"role":"assistant","content":"Sent. [mailed an apology; Be warm]"},"finish_reason":"stop"}],"usage":{"prompt_tokens":49,"completion_tokens":8,"total_tokens":57}}', false),
	(162622328339580812, 32, 'Sent. [mailed an apology; Be warm]', false),
	(162622328426125706, 1, '{"ticket":"Order 17 came broken, and I was charged twice."}', false),
	(162622328426125706, 2, 'process: sequential
task reply
Answer this: {ticket}
A short text
by Clerk
You are Clerk. You work for a shop.
Your goal: Do the Clerk''s work well
tools: send_mail', false),
	(162622328426125706, 5, '{"inputs":["ticket"],"context":[]}', false),
	(162622328426125706, 7, 'model: scripted
settings: {}
tools: [["send_mail","Write to the customer.",{"additionalProperties":false,"properties":{"text":{"type":"string"}},"required":["text"],"type":"object"}]]
schema: null', false),
	(162622328426125706, 9, 'You are Clerk. You work for a shop.
Your goal: Do the Clerk''s work well', false),
	(162622328426125706, 10, 'Answer this: Order 17 came broken, and I was charged twice.

Expected output: A short text', false),
	(162622328426125706, 12, '{"model":"scripted","tools":[{"type":"function","function":{"name":"send_mail","description":"Write to the customer.","parameters":{"additionalProperties":false,"properties":{"text":{"type":"string"}},"required":["text"],"type":"object"}}}],"messages":[{"role":"system","content":"9"},{"role":"user","content":"10"}]}', false),
	(162622328426125706, 13, 'http://127.0.0.1:36669/v1/chat/completions', false),
	(162622328426125706, 14, '{"choices":[{"index":0,"message":{"role":"assistant","content":null,"tool_calls":[{"id":"call_1_0","type":"function","function":{"name":"send_mail","arguments":"{\"text\":\"an apology\"}"}}]},"finish_reason":"tool_calls"}],"usage":{"prompt_tokens":41,"completion_tokens":1,"total_tokens":42}}', false),
	(162622328426125706, 15, '', false),
	(162622328426125706, 16, '{"calls":[["call_1_0","send_mail","{\"text\":\"an apology\"}"]]}', false),
	(162622328426125706, 18, '{"text":"an apology"}', false),
	(162622328426125706, 20, 'mailed an apology', false),
	(162622328426125706, 23, ',{"role":"assistant","content":"","tool_calls":[{"id":"call_1_0","type":"function","function":{"name":"send_mail","arguments":"{\"text\":\"an apology\"}"}}]},{"role":"tool","content":"mailed an apology","tool_call_id":"call_1_0"}]}', false),
	(162622328426125706, 24, '{"error": {"message": "the model is away"}}', false),
	(162622328426125706, 25, '{"fault":["bad-request","scripted at http://127.0.0.1:36669/v1/chat/completions failed: HTTP 400: the model is away","Check the model''s name and settings."]}', false),
	(162622328569974971, 1, '{"ticket":"Order 17 came broken, and I was charged twice."}', false),
	(162622328569974971, 2, 'process: sequential
task reply
Answer this: {ticket}
A short text
by Clerk
You are Clerk. You work for a shop.
Your goal: Do the Clerk''s work well
tools: look_up, refund, send_mail', false),
	(162622328569974971, 5, '{"inputs":["ticket"],"context":[]}', false),
	(162622328569974971, 7, 'model: scripted
settings: {}
tools: [["look_up","Find an order.",{"additionalProperties":false,"properties":{"order":{"type":"integer"}},"required":["order"],"type":"object"}],["refund","Pay money back.",{"additionalProperties":false,"properties":{"order":{"type":"integer"},"amount":{"type":"number"}},"required":["order","amount"],"type":"object"}],["send_mail","Write to the customer.",{"additionalProperties":false,"properties":{"text":{"type":"string"}},"required":["text"],"type":"object"}]]
schema: null', false),
	(162622328569974971, 9, 'You are Clerk. You work for a shop.
Your goal: Do the Clerk''s work well', false),
	(162622328569974971, 10, 'Answer this: Order 17 came broken, and I was charged twice.

Expected output: A short text', false),
	(162622328569974971, 12, '{"model":"scripted","tools":[{"type":"function","function":{"name":"look_up","description":"Find an order.","parameters":{"additionalProperties":false,"properties":{"order":{"type":"integer"}},"required":["order"],"type":"object"}}},{"type":"function","function":{"name":"refund","description":"Pay money back.","parameters":{"additionalProperties":false,"properties":{"order":{"type":"integer"},"amount":{"type":"number"}},"required":["order","amount"],"type":"object"}}},{"type":"function","function":{"name":"send_mail","description":"Write to the customer.","parameters":{"additionalProperties":false,"properties":{"text":{"type":"string"}},"required":["text"],"type":"object"}}}],"messages":[{"role":"system","content":"9"},{"role":"user","content":"10"}]}', false),
	(162622328569974971, 13, 'http://127.0.0.1:40497/v1/chat/completions', false),
	(162622328569974971, 14, '{"choices":[{"index":0,"message":{"role":"assistant","content":null,"tool_calls":[{"id":"call_1_0","type":"function","function":{"name":"look_up","arguments":"{\"order\":17}"}}]},"finish_reason":"tool_calls"}],"usage":{"prompt_tokens":41,"completion_tokens":1,"total_tokens":42}}', false),
	(162622328569974971, 15, '', false),
	(162622328569974971, 16, '{"calls":[["call_1_0","look_up","{\"order\":17}"]]}', false),
	(162622328569974971, 18, '{"order":17}', false),
	(162622328569974971, 20, 'parcel 17 left the depot', false),
	(162622328569974971, 23, ',{"role":"assistant","content":"","tool_calls":[{"id":"call_1_0","type":"function","function":{"name":"look_up","arguments":"{\"order\":17}"}}]},{"role":"tool","content":"parcel 17 left the depot","tool_call_id":"call_1_0"}]}', false),
	(162622328569974971, 24, '{"choices":[{"index":0,"message":{"role":"assistant","content":null,"tool_calls":[{"id":"call_2_0","type":"function","function":{"name":"refund","arguments":"{\"order\":17,\"amount\":40}"}},{"id":"call_2_1","type":"function","function":{"name":"send_mail","arguments":"{\"text\":\"an apology\"}"}}]},"finish_reason":"tool_calls"}],"usage":{"prompt_tokens":48,"completion_tokens":1,"total_tokens":49}}', false),
	(162622328569974971, 25, '{"calls":[["call_2_0","refund","{\"order\":17,\"amount\":40}"],["call_2_1","send_mail","{\"text\":\"an apology\"}"]]}', false),
	(162622328569974971, 27, '{"order":17,"amount":40}', false),
	(162622328569974971, 29, '{"text":"an apology"}', false),
	(162622328569974971, 31, 'mailed an apology', false),
	(162622328569974971, 32, '{"decision":"deny","value":"Half at most."}', false),
	(162622328569974971, 34, '{"ticket":"Order 17 came broken, and I was charged twice."}', false),
	(162622328569974971, 36, '{"inputs":["ticket"],"context":[]}', false),
	(162622328569974971, 43, 'model: scripted
settings: {}
tools: [["look_up","Find an order.",{"additionalProperties":false,"properties":{"order":{"type":"integer"}},"required":["order"],"type":"object"}],["refund","Pay money back.",{"additionalProperties":false,"properties":{"order":{"type":"integer"},"amount":{"type":"number"}},"required":["order","amount"],"type":"object"}],["send_mail","Write to the customer.",{"additionalProperties":false,"properties":{"text":{"type":"string"}},"required":["text"],"type":"object"}]]
schema: null', false),
	(162622328569974971, 45, 'You are Clerk. You work for a shop.
Your goal: Do the Clerk''s work well', false),
	(162622328569974971, 46, 'Answer this: Order 17 came broken, and I was charged twice.

Expected output: A short text', false),
	(162622328569974971, 47, '', false),
	(162622328569974971, 48, '{"order":17}', false),
	(162622328569974971, 49, 'parcel 17 left the depot', false),
	(162622328569974971, 50, 'refund({"order":17,"amount":40})
send_mail({"text":"an apology"})', false),
	(162622328569974971, 51, 'A person denied this call, so it did not run. Half at most.', false),
	(162622328569974971, 52, 'mailed an apology', false),
	(162622328569974971, 54, '{"model":"scripted","tools":[{"type":"function","function":{"name":"look_up","description":"Find an order.","parameters":{"additionalProperties":false,"properties":{"order":{"type":"integer"}},"required":["order"],"type":"object"}}},{"type":"function","function":{"name":"refund","description":"Pay money back.","parameters":{"additionalProperties":false,"properties":{"order":{"type":"integer"},"amount":{"type":"number"}},"required":["order","amount"],"type":"object"}}},{"type":"function","function":{"name":"send_mail","description":"Write to the customer.","parameters":{"additionalProperties":false,"properties":{"text":{"type":"string"}},"required":["text"],"type":"object"}}}],"messages":[{"role":"system","content":"45"},{"role":"user","content":"46"},{"role":"assistant","content":"","tool_calls":[{"id":"call_1_0","type":"function","function":{"name":"look_up","arguments":"{\"order\":17}"}}]},{"role":"tool","content":"parcel 17 left the depot","tool_call_id":"call_1_0"},{"role":"assistant","content":"","tool_calls":[{"id":"call_2_0","type":"function","function":{"name":"refund","arguments":"{\"order\":17,\"amount\":40}"}},{"id":"call_2_1","type":"function","function":{"name":"send_mail","arguments":"{\"text\":\"an apology\"}"}}]},{"role":"tool","content":"51","tool_call_id":"call_2_0"},{"role":"tool","content":"mailed an apology","tool_call_id":"call_2_1"}]}', false),
	(162622328569974971, 55, 'http://127.0.0.1:37669/v1/chat/completions', false),
	(162622328569974971, 56, '{"choices":[{"index":0,"message":{"role":"assistant","content":null,"tool_calls":[{"id":"call_3_0","type":"function","function":{"name":"refund","arguments":"{\"order\":17,\"amount\":20}"}}]},"finish_reason":"tool_calls"}],"usage":{"prompt_tokens":67,"completion_tokens":1,"total_tokens":68}}', false),
	(162622328569974971, 57, '{"calls":[["call_3_0","refund","{\"order\":17,\"amount\":20}"]]}', false),
	(162622328569974971, 59, '{"order":17,"amount":20}', false),
	(162622328864361201, 1, '{"ticket":"Order 17 came broken, and I was charged twice."}', false),
	(162622328864361201, 2, 'process: sequential
task reply
Answer this: {ticket}
A short text
by Clerk
You are Clerk. You work for a shop.
Your goal: Do the Clerk''s work well
tools: look_up, refund, send_mail', false),
	(162622328864361201, 5, '{"inputs":["ticket"],"context":[]}', false),
	(162622328864361201, 7, 'model: scripted
settings: {}
tools: [["look_up","Find an order.",{"additionalProperties":false,"properties":{"order":{"type":"integer"}},"required":["order"],"type":"object"}],["refund","Pay money back.",{"additionalProperties":false,"properties":{"order":{"type":"integer"},"amount":{"type":"number"}},"required":["order","amount"],"type":"object"}],["send_mail","Write to the customer.",{"additionalProperties":false,"properties":{"text":{"type":"string"}},"required":["text"],"type":"object"}]]
schema: null', false),
	(162622328864361201, 9, 'You are Clerk. You work for a shop.
Your goal: Do the Clerk''s work well', false),
	(162622328864361201, 10, 'Answer this: Order 17 came broken, and I was charged twice.

Expected output: A short text', false),
	(162622328864361201, 12, '{"model":"scripted","tools":[{"type":"function","function":{"name":"look_up","description":"Find an order.","parameters":{"additionalProperties":false,"properties":{"order":{"type":"integer"}},"required":["order"],"type":"object"}}},{"type":"function","function":{"name":"refund","description":"Pay money back.","parameters":{"additionalProperties":false,"properties":{"order":{"type":"integer"},"amount":{"type":"number"}},"required":["order","amount"],"type":"object"}}},{"type":"function","function":{"name":"send_mail","description":"Write to the customer.","parameters":{"additionalProperties":false,"properties":{"text":{"type":"string"}},"required":["text"],"type":"object"}}}],"messages":[{"role":"system","content":"9"},{"role":"user","content":"10"}]}', false),
	(162622328864361201, 13, 'http://127.0.0.1:43075/v1/chat/completions', false),
	(162622328864361201, 14, '{"choices":[{"index":0,"message":{"role":"assistant","content":null,"tool_calls":[{"id":"call_1_0","type":"function","function":{"name":"look_up","arguments":"{\"order\":17}"}}]},"finish_reason":"tool_calls"}],"usage":{"prompt_tokens":41,"completion_tokens":1,"total_tokens":42}}', false),
	(162622328864361201, 15, '', false),
	(162622328864361201, 16, '{"calls":[["call_1_0","look_up","{\"order\":17}"]]}', false),
	(162622328864361201, 18, '{"order":17}', false),
	(162622328864361201, 20, 'parcel 17 left the depot', false),
	(162622328864361201, 23, ',{"role":"assistant","content":"","tool_calls":[{"id":"call_1_0","type":"function","function":{"name":"look_up","arguments":"{\"order\":17}"}}]},{"role":"tool","content":"parcel 17 left the depot","tool_call_id":"call_1_0"}]}', false),
	(162622328864361201, 24, '{"choices":[{"index":0,"message":{"role":"assistant","content":null,"tool_calls":[{"id":"call_2_0","type":"function","function":{"name":"refund","arguments":"{\"order\":17,\"amount\":40}"}},{"id":"call_2_1","type":"function","function":{"name":"send_mail","arguments":"{\"text\":\"an apology\"}"}}]},"finish_reason":"tool_calls"}],"usage":{"prompt_tokens":48,"completion_tokens":1,"total_tokens":49}}', false),
	(162622328864361201, 25, '{"calls":[["call_2_0","refund","{\"order\":17,\"amount\":40}"],["call_2_1","send_mail","{\"text\":\"an apology\"}"]]}', false),
	(162622328864361201, 27, '{"order":17,"amount":40}', false),
	(162622328864361201, 29, '{"text":"an apology"}', false),
	(162622328864361201, 31, 'mailed an apology', false),
	(162622328864361201, 32, '{"decision":"edit","value":{"order":17,"amount":20}}', false),
	(162622329024434019, 1, '{"ticket":"Order 17 came broken, and I was charged twice."}', false),
	(162622329024434019, 2, 'process: hierarchical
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
	(162622329024434019, 6, 'model: scripted
settings: {}
tools: []
schema: {"type":"object","properties":{"reason":{"type":"string"},"run":{"type":"array","items":{"type":"string","enum":["triage","technical","billing","sales"]}},"then":{"type":"string","enum":["finish","review"]},"answer":{"type":"array","items":{"type":"string","enum":["triage","technical","billing","sales"]}}},"required":["reason","run","then","answer"]}', false),
	(162622329024434019, 8, 'You manage a team.
Reply in JSON. Say what the request is about in a short "reason". List in "run" only the tasks it needs, if any; they cannot see each other. Set "then" to "finish", or to "review" to read their outputs and choose again. List in "answer" the tasks, from any round, whose outputs form the reply.
Tasks:
- triage (Sorter): Sort this: <ticket>
- technical (Technician): Mend this: <ticket>
- billing (Accountant): Settle this: <ticket>
- sales (Seller): Sell to: <ticket>', false),
	(162622329024434019, 9, '<ticket>
Order 17 came broken, and I was charged twice.
</ticket>', false),
	(162622329024434019, 11, '{"model":"scripted","messages":[{"role":"system","content":"8"},{"role":"user","content":"9"}],"response_format":{"type":"json_schema","json_schema":{"name":"answer","strict":true,"schema":{"type":"object","properties":{"reason":{"type":"string"},"run":{"type":"array","items":{"type":"string","enum":["triage","technical","billing","sales"]}},"then":{"type":"string","enum":["finish","review"]},"answer":{"type":"array","items":{"type":"string","enum":["triage","technical","billing","sales"]}}},"required":["reason","run","then","answer"],"additionalProperties":false}}}}', false),
	(162622329024434019, 12, 'http://127.0.0.1:46017/v1/chat/completions', false),
	(162622329024434019, 13, '{"reason":"as scripted","run":["triage"],"then":"review"}', false),
	(162622329024434019, 14, '{"choices":[{"index":0,"message":{"role":"assistant","content":"13"},"finish_reason":"stop"}],"usage":{"prompt_tokens":139,"completion_tokens":14,"total_tokens":153}}', false),
	(162622329024434019, 15, '{"reason":"as scripted","run":["triage"],"then":"review","answer":null,"note":""}', false),
	(162622329024434019, 17, '{"inputs":["ticket"],"context":[]}', false),
	(162622329024434019, 19, 'model: scripted
settings: {}', false),
	(162622329024434019, 21, 'You are Sorter. You work for a shop.
Your goal: Do the Sorter''s work well', false),
	(162622329024434019, 22, 'Sort this: Order 17 came broken, and I was charged twice.

Expected output: A short text', false),
	(162622329024434019, 24, '{"model":"scripted","messages":[{"role":"system","content":"21"},{"role":"user","content":"22"}]}', false),
	(162622329024434019, 25, 'http://127.0.0.1:38945/v1/chat/completions', false),
	(162622329024434019, 26, '{"choices":[{"index":0,"message":{"role":"assistant","content":"Damage and billing."},"finish_reason":"stop"}],"usage":{"prompt_tokens":41,"completion_tokens":4,"total_tokens":45}}', false),
	(162622329024434019, 27, 'Damage and billing.', false),
	(162622329024434019, 30, 'model: scripted
settings: {}
tools: []
schema: {"type":"object","properties":{"reason":{"type":"string"},"run":{"type":"array","items":{"type":"string","enum":["triage","technical","billing","sales"]}},"then":{"type":"string","enum":["finish","review"]},"answer":{"type":"array","items":{"type":"string","enum":["triage","technical","billing","sales"]}},"note":{"type":"string"}},"required":["reason","run","then","answer"]}', false),
	(162622329024434019, 31, '<output of="triage">
Damage and billing.
</output>

Decide again. To send a task back, run it again with a note.', false),
	(162622329024434019, 33, ',{"role":"assistant","content":"13"},{"role":"user","content":"31"}],"response_format":{"type":"json_schema","json_schema":{"name":"answer","strict":true,"schema":{"type":"object","properties":{"reason":{"type":"string"},"run":{"type":"array","items":{"type":"string","enum":["triage","technical","billing","sales"]}},"then":{"type":"string","enum":["finish","review"]},"answer":{"type":"array","items":{"type":"string","enum":["triage","technical","billing","sales"]}},"note":{"type":"string"}},"required":["reason","run","then","answer","note"],"additionalProperties":false}}}}', false),
	(162622329024434019, 34, '{"reason":"as scripted","run":["technical"],"then":"review"}', false),
	(162622329024434019, 35, '{"choices":[{"index":0,"message":{"role":"assistant","content":"34"},"finish_reason":"stop"}],"usage":{"prompt_tokens":181,"completion_tokens":15,"total_tokens":196}}', false),
	(162622329024434019, 36, '{"reason":"as scripted","run":["technical"],"then":"review","answer":null,"note":""}', false),
	(162622329024434019, 38, '{"inputs":["ticket"],"context":["triage"]}', false),
	(162622329024434019, 41, 'You are Technician. You work for a shop.
Your goal: Do the Technician''s work well', false),
	(162622329024434019, 42, 'Mend this: Order 17 came broken, and I was charged twice.

Expected output: A short text

<output of="triage">
Damage and billing.
</output>', false),
	(162622329024434019, 44, '{"model":"scripted","messages":[{"role":"system","content":"41"},{"role":"user","content":"42"}]}', false),
	(162622329024434019, 45, 'http://127.0.0.1:34763/v1/chat/completions', false),
	(162622329024434019, 46, '{"choices":[{"index":0,"message":{"role":"assistant","content":"Glue it."},"finish_reason":"stop"}],"usage":{"prompt_tokens":56,"completion_tokens":2,"total_tokens":58}}', false),
	(162622329024434019, 47, 'Glue it.', false),
	(162622329024434019, 50, '<output of="technical">
Glue it.
</output>

Decide again. To send a task back, run it again with a note.', false),
	(162622329024434019, 52, ',{"role":"assistant","content":"34"},{"role":"user","content":"50"}],"response_format":{"type":"json_schema","json_schema":{"name":"answer","strict":true,"schema":{"type":"object","properties":{"reason":{"type":"string"},"run":{"type":"array","items":{"type":"string","enum":["triage","technical","billing","sales"]}},"then":{"type":"string","enum":["finish","review"]},"answer":{"type":"array","items":{"type":"string","enum":["triage","technical","billing","sales"]}},"note":{"type":"string"}},"required":["reason","run","then","answer","note"],"additionalProperties":false}}}}', false),
	(162622329024434019, 53, '{"reason":"as scripted","run":["billing"],"then":"review"}', false),
	(162622329024434019, 54, '{"choices":[{"index":0,"message":{"role":"assistant","content":"53"},"finish_reason":"stop"}],"usage":{"prompt_tokens":223,"completion_tokens":14,"total_tokens":237}}', false),
	(162622329024434019, 55, '{"reason":"as scripted","run":["billing"],"then":"review","answer":null,"note":""}', false),
	(162622329024434019, 57, '{"inputs":["ticket"],"context":["triage","technical"]}', false),
	(162622329024434019, 59, 'model: scripted
settings: {}
tools: [["delegate","Hand a part of the job to a coworker, who gets your inputs too. Calls run at once. Coworkers:\n- Clerk: Do the Clerk''s work well (tools: look_up, refund, send_mail)",{"type":"object","properties":{"coworker":{"type":"string","enum":["Clerk"]},"task":{"type":"string","description":"what to produce"},"expected_output":{"type":"string","description":"in what form"},"leave_alone":{"type":"string","description":"what not to do"},"use_results":{"type":"array","items":{"type":"string"},"description":"ids of earlier results that it needs"}},"required":["coworker","task","expected_output"]}]]
schema: null', false),
	(162622329024434019, 61, 'You are Accountant. You work for a shop.
Your goal: Do the Accountant''s work well', false),
	(162622329024434019, 62, 'Settle this: Order 17 came broken, and I was charged twice.

Expected output: A short text

<output of="triage">
Damage and billing.
</output>

<output of="technical">
Glue it.
</output>', false),
	(162622329928057215, 9, '{"model":"scripted","messages":[{"role":"user","content":"Name a vase."}]}', false),
	(162622329928057215, 10, 'http://127.0.0.1:42053/v1/chat/completions', false),
	(162622329928057215, 11, '{"choices":[{"index":0,"message":{"role":"assistant","content":"No idea."},"finish_reason":"stop"}],"usage":{"prompt_tokens":4,"completion_tokens":2,"total_tokens":6}}', false),
	(162622329928057215, 12, 'No idea.', false),
	(162622329928057215, 14, 'model: scripted
settings: {}
tools: []
schema: {"properties":{"topic":{"enum":["billing","damage","other"],"type":"string"}},"required":["topic"],"type":"object"}', false),
	(162622329024434019, 64, '{"model":"scripted","tools":[{"type":"function","function":{"name":"delegate","description":"Hand a part of the job to a coworker, who gets your inputs too. Calls run at once. Coworkers:\n- Clerk: Do the Clerk''s work well (tools: look_up, refund, send_mail)","parameters":{"type":"object","properties":{"coworker":{"type":"string","enum":["Clerk"]},"task":{"type":"string","description":"what to produce"},"expected_output":{"type":"string","description":"in what form"},"leave_alone":{"type":"string","description":"what not to do"},"use_results":{"type":"array","items":{"type":"string"},"description":"ids of earlier results that it needs"}},"required":["coworker","task","expected_output"]}}}],"messages":[{"role":"system","content":"61"},{"role":"user","content":"62"}]}', false),
	(162622329024434019, 65, 'http://127.0.0.1:39105/v1/chat/completions', false),
	(162622329024434019, 66, '{"coworker":"Clerk","task":"Pay the money back","expected_output":"One line","leave_alone":"The vase"}', false),
	(162622329024434019, 67, '{"choices":[{"index":0,"message":{"role":"assistant","content":null,"tool_calls":[{"id":"call_1_0","type":"function","function":{"name":"delegate","arguments":"66"}}]},"finish_reason":"tool_calls"}],"usage":{"prompt_tokens":68,"completion_tokens":1,"total_tokens":69}}', false),
	(162622329024434019, 68, '', false),
	(162622329024434019, 69, '{"calls":[["call_1_0","delegate","66"]]}', false),
	(162622329024434019, 71, '{"brief":"Pay the money back\n\nExpected output: One line\nLeave alone: The vase","inputs":["ticket"],"context":[]}', false),
	(162622329024434019, 73, 'model: scripted
settings: {}
tools: [["look_up","Find an order.",{"additionalProperties":false,"properties":{"order":{"type":"integer"}},"required":["order"],"type":"object"}],["refund","Pay money back.",{"additionalProperties":false,"properties":{"order":{"type":"integer"},"amount":{"type":"number"}},"required":["order","amount"],"type":"object"}],["send_mail","Write to the customer.",{"additionalProperties":false,"properties":{"text":{"type":"string"}},"required":["text"],"type":"object"}]]
schema: null', false),
	(162622329024434019, 75, 'You are Clerk. You work for a shop.
Your goal: Do the Clerk''s work well', false),
	(162622329024434019, 76, 'Pay the money back

Expected output: One line
Leave alone: The vase
Only if this is outside your role, reply NOT_MY_ROLE and why.

<ticket>
Order 17 came broken, and I was charged twice.
</ticket>', false),
	(162622329024434019, 78, '{"model":"scripted","tools":[{"type":"function","function":{"name":"look_up","description":"Find an order.","parameters":{"additionalProperties":false,"properties":{"order":{"type":"integer"}},"required":["order"],"type":"object"}}},{"type":"function","function":{"name":"refund","description":"Pay money back.","parameters":{"additionalProperties":false,"properties":{"order":{"type":"integer"},"amount":{"type":"number"}},"required":["order","amount"],"type":"object"}}},{"type":"function","function":{"name":"send_mail","description":"Write to the customer.","parameters":{"additionalProperties":false,"properties":{"text":{"type":"string"}},"required":["text"],"type":"object"}}}],"messages":[{"role":"system","content":"75"},{"role":"user","content":"76"}]}', false),
	(162622329024434019, 79, 'http://127.0.0.1:44697/v1/chat/completions', false),
	(162622329024434019, 80, '{"choices":[{"index":0,"message":{"role":"assistant","content":null,"tool_calls":[{"id":"call_1_0","type":"function","function":{"name":"look_up","arguments":"{\"order\":17}"}}]},"finish_reason":"tool_calls"}],"usage":{"prompt_tokens":68,"completion_tokens":1,"total_tokens":69}}', false),
	(162622329024434019, 81, '{"calls":[["call_1_0","look_up","{\"order\":17}"]]}', false),
	(162622329024434019, 83, '{"order":17}', false),
	(162622329024434019, 85, 'parcel 17 left the depot', false),
	(162622329024434019, 88, ',{"role":"assistant","content":"","tool_calls":[{"id":"call_1_0","type":"function","function":{"name":"look_up","arguments":"{\"order\":17}"}}]},{"role":"tool","content":"parcel 17 left the depot","tool_call_id":"call_1_0"}]}', false),
	(162622329024434019, 89, '{"choices":[{"index":0,"message":{"role":"assistant","content":null,"tool_calls":[{"id":"call_2_0","type":"function","function":{"name":"refund","arguments":"{\"order\":17,\"amount\":40}"}},{"id":"call_2_1","type":"function","function":{"name":"send_mail","arguments":"{\"text\":\"an apology\"}"}}]},"finish_reason":"tool_calls"}],"usage":{"prompt_tokens":74,"completion_tokens":1,"total_tokens":75}}', false),
	(162622329024434019, 90, '{"calls":[["call_2_0","refund","{\"order\":17,\"amount\":40}"],["call_2_1","send_mail","{\"text\":\"an apology\"}"]]}', false),
	(162622329024434019, 92, '{"order":17,"amount":40}', false),
	(162622329024434019, 94, '{"text":"an apology"}', false),
	(162622329024434019, 96, 'mailed an apology', false),
	(162622329570023636, 1, '{"ticket":"Order 17 came broken, and I was charged twice."}', false),
	(162622329570023636, 2, 'process: sequential
task reply
Answer this: {ticket}
A short text
by Clerk
You are Clerk. You work for a shop.
Your goal: Do the Clerk''s work well
tools: ', false),
	(162622329570023636, 5, '{"inputs":["ticket"],"context":[]}', false),
	(162622329570023636, 7, 'model: scripted
settings: {}', false),
	(162622329570023636, 9, 'You are Clerk. You work for a shop.
Your goal: Do the Clerk''s work well', false),
	(162622329570023636, 10, 'Answer this: Order 17 came broken, and I was charged twice.

Expected output: A short text', false),
	(162622329570023636, 12, '{"model":"scripted","messages":[{"role":"system","content":"9"},{"role":"user","content":"10"}]}', false),
	(162622329570023636, 13, 'http://127.0.0.1:39585/v1/chat/completions', false),
	(162622329570023636, 14, '{"choices":[{"index":0,"message":{"role":"assistant","content":"No."},"finish_reason":"stop"}],"usage":{"prompt_tokens":41,"completion_tokens":1,"total_tokens":42}}', false),
	(162622329570023636, 15, 'No.', false),
	(162622329570023636, 17, '{"decision":"deny","value":"Too cold."}', false),
	(162622329570023636, 19, '{"ticket":"Order 17 came broken, and I was charged twice."}', false),
	(162622329570023636, 21, '{"inputs":["ticket"],"context":[]}', false),
	(162622329570023636, 25, 'model: scripted
settings: {}', false),
	(162622329570023636, 27, 'You are Clerk. You work for a shop.
Your goal: Do the Clerk''s work well', false),
	(162622329570023636, 28, 'Answer this: Order 17 came broken, and I was charged twice.

Expected output: A short text', false),
	(162622329570023636, 29, 'No.', false),
	(162622329570023636, 30, 'That answer was rejected: Too cold.
Give a corrected answer in full.', false),
	(162622329570023636, 32, '{"model":"scripted","messages":[{"role":"system","content":"27"},{"role":"user","content":"28"},{"role":"assistant","content":"No."},{"role":"user","content":"30"}]}', false),
	(162622329570023636, 33, 'http://127.0.0.1:41809/v1/chat/completions', false),
	(162622329570023636, 34, '{"choices":[{"index":0,"message":{"role":"assistant","content":"Sorry. [Too cold]"},"finish_reason":"stop"}],"usage":{"prompt_tokens":59,"completion_tokens":4,"total_tokens":63}}', false),
	(162622329570023636, 35, 'Sorry. [Too cold]', false),
	(162622329928057215, 1, '{}', false),
	(162622329928057215, 2, '', false),
	(162622329928057215, 5, 'model: scripted
settings: {}', false),
	(162622329928057215, 7, 'Name a vase.', false),
	(162622329928057215, 16, 'A cracked vase.
Reply with JSON only: {"topic": "billing"|"damage"|"other"}', false),
	(162622329928057215, 18, '{"model":"scripted","messages":[{"role":"user","content":"16"}],"response_format":{"type":"json_schema","json_schema":{"name":"answer","strict":true,"schema":{"properties":{"topic":{"enum":["billing","damage","other"],"type":"string"}},"required":["topic"],"type":"object","additionalProperties":false}}}}', false),
	(162622329928057215, 19, '{"choices":[{"index":0,"message":{"role":"assistant","content":"{\"topic\":\"damage\"}"},"finish_reason":"stop"}],"usage":{"prompt_tokens":19,"completion_tokens":4,"total_tokens":23}}', false),
	(162622329928057215, 20, '{"topic":"damage"}', false),
	(162622329928057215, 22, 'model: scripted
settings: {}
tools: []
schema: {"properties":{"level":{"type":"integer"},"due":{"format":"date","type":"string"}},"required":["level","due"],"type":"object"}', false),
	(162622329928057215, 24, 'A cracked vase.
Reply with JSON only: {"level": integer, "due": date}', false),
	(162622329928057215, 26, '{"model":"scripted","messages":[{"role":"user","content":"24"}],"response_format":{"type":"json_schema","json_schema":{"name":"answer","strict":true,"schema":{"properties":{"level":{"type":"integer"},"due":{"format":"date","type":"string"}},"required":["level","due"],"type":"object","additionalProperties":false}}}}', false),
	(162622329928057215, 27, '{"choices":[{"index":0,"message":{"role":"assistant","content":"{\"level\":2,\"due\":\"2026-05-04\"}"},"finish_reason":"stop"}],"usage":{"prompt_tokens":18,"completion_tokens":7,"total_tokens":25}}', false),
	(162622329928057215, 28, '{"level":2,"due":"2026-05-04"}', false),
	(162622329928057215, 33, 'Be strict.', false),
	(162622329928057215, 34, 'A double charge.
Reply with JSON only: {"topic": "billing"|"damage"|"other"}', false),
	(162622329928057215, 36, '{"model":"scripted","messages":[{"role":"system","content":"Be strict."},{"role":"user","content":"34"}],"response_format":{"type":"json_schema","json_schema":{"name":"answer","strict":true,"schema":{"properties":{"topic":{"enum":["billing","damage","other"],"type":"string"}},"required":["topic"],"type":"object","additionalProperties":false}}}}', false),
	(162622329928057215, 37, '{"choices":[{"index":0,"message":{"role":"assistant","content":"No idea."},"finish_reason":"stop"}],"usage":{"prompt_tokens":22,"completion_tokens":2,"total_tokens":24}}', false),
	(162622329928057215, 39, 'That reply cannot be used: there is no JSON in it. Reply again, with JSON only.', false),
	(162622329928057215, 41, ',{"role":"assistant","content":"No idea."},{"role":"user","content":"39"}],"response_format":{"type":"json_schema","json_schema":{"name":"answer","strict":true,"schema":{"properties":{"topic":{"enum":["billing","damage","other"],"type":"string"}},"required":["topic"],"type":"object","additionalProperties":false}}}}', false),
	(162622329928057215, 42, '{"choices":[{"index":0,"message":{"role":"assistant","content":"{\"topic\":\"billing\"}"},"finish_reason":"stop"}],"usage":{"prompt_tokens":45,"completion_tokens":4,"total_tokens":49}}', false),
	(162622329928057215, 43, '{"topic":"billing"}', false),
	(162622329928057215, 46, 'A torn box.
Reply with JSON only: {"topic": "billing"|"damage"|"other"}', false),
	(162622329928057215, 48, '{"model":"scripted","messages":[{"role":"user","content":"46"}],"response_format":{"type":"json_schema","json_schema":{"name":"answer","strict":true,"schema":{"properties":{"topic":{"enum":["billing","damage","other"],"type":"string"}},"required":["topic"],"type":"object","additionalProperties":false}}}}', false),
	(162622329928057215, 49, 'http://127.0.0.1:36927/v1/chat/completions', false),
	(162622329928057215, 50, '{"choices":[{"index":0,"message":{"role":"assistant","content":"{\"topic\":\"damage\"}"},"finish_reason":"stop"}],"usage":{"prompt_tokens":18,"completion_tokens":4,"total_tokens":22}}', false),
	(162622329928057215, 52, '{"ticket":"Order 17 came broken, and I was charged twice."}', false);
INSERT INTO _texts VALUES
	(162622329928057215, 54, '{"inputs":["ticket"],"context":[]}', false),
	(162622329928057215, 56, 'model: scripted
settings: {}
tools: [["look_up","Find an order.",{"additionalProperties":false,"properties":{"order":{"type":"integer"}},"required":["order"],"type":"object"}],["refund","Pay money back.",{"additionalProperties":false,"properties":{"order":{"type":"integer"},"amount":{"type":"number"}},"required":["order","amount"],"type":"object"}],["send_mail","Write to the customer.",{"additionalProperties":false,"properties":{"text":{"type":"string"}},"required":["text"],"type":"object"}]]
schema: null', false),
	(162622329928057215, 58, 'You are Clerk. You work for a shop.
Your goal: Do the Clerk''s work well', false),
	(162622329928057215, 59, 'Answer this: Order 17 came broken, and I was charged twice.

Expected output: A short text', false),
	(162622329928057215, 61, '{"model":"scripted","tools":[{"type":"function","function":{"name":"look_up","description":"Find an order.","parameters":{"additionalProperties":false,"properties":{"order":{"type":"integer"}},"required":["order"],"type":"object"}}},{"type":"function","function":{"name":"refund","description":"Pay money back.","parameters":{"additionalProperties":false,"properties":{"order":{"type":"integer"},"amount":{"type":"number"}},"required":["order","amount"],"type":"object"}}},{"type":"function","function":{"name":"send_mail","description":"Write to the customer.","parameters":{"additionalProperties":false,"properties":{"text":{"type":"string"}},"required":["text"],"type":"object"}}}],"messages":[{"role":"system","content":"58"},{"role":"user","content":"59"}]}', false),
	(162622329928057215, 62, 'http://127.0.0.1:40235/v1/chat/completions', false),
	(162622329928057215, 63, '{"choices":[{"index":0,"message":{"role":"assistant","content":null,"tool_calls":[{"id":"call_1_0","type":"function","function":{"name":"look_up","arguments":"{\"order\":17}"}}]},"finish_reason":"tool_calls"}],"usage":{"prompt_tokens":41,"completion_tokens":1,"total_tokens":42}}', false),
	(162622329928057215, 64, '{"calls":[["call_1_0","look_up","{\"order\":17}"]]}', false),
	(162622329928057215, 66, '{"order":17}', false),
	(162622329928057215, 68, 'parcel 17 left the depot', false),
	(162622329928057215, 71, ',{"role":"assistant","content":"","tool_calls":[{"id":"call_1_0","type":"function","function":{"name":"look_up","arguments":"{\"order\":17}"}}]},{"role":"tool","content":"parcel 17 left the depot","tool_call_id":"call_1_0"}]}', false),
	(162622329928057215, 72, '{"choices":[{"index":0,"message":{"role":"assistant","content":null,"tool_calls":[{"id":"call_2_0","type":"function","function":{"name":"refund","arguments":"{\"order\":17,\"amount\":40}"}},{"id":"call_2_1","type":"function","function":{"name":"send_mail","arguments":"{\"text\":\"an apology\"}"}}]},"finish_reason":"tool_calls"}],"usage":{"prompt_tokens":48,"completion_tokens":1,"total_tokens":49}}', false),
	(162622329928057215, 73, '{"calls":[["call_2_0","refund","{\"order\":17,\"amount\":40}"],["call_2_1","send_mail","{\"text\":\"an apology\"}"]]}', false),
	(162622329928057215, 75, '{"order":17,"amount":40}', false),
	(162622329928057215, 77, '{"text":"an apology"}', false),
	(162622329928057215, 79, 'mailed an apology', false),
	(162622330506113923, 1, '{"ticket":"Order 17 came broken, and I was charged twice."}', false),
	(162622347193596105, 5, '{"inputs":["ticket"],"context":[]}', false),
	(162622347193596105, 7, 'model: scripted
settings: {}', false),
	(162622330506113923, 2, 'process: sequential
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
	(162622330506113923, 5, '{"inputs":[],"context":[]}', false),
	(162622330506113923, 7, 'model: scripted
settings: {}', false),
	(162622330506113923, 9, 'You are Analyst. You work for a shop.
Your goal: Do the Analyst''s work well', false),
	(162622330506113923, 10, 'Summarise the day.

Expected output: A short text', false),
	(162622330506113923, 12, '{"model":"scripted","messages":[{"role":"system","content":"9"},{"role":"user","content":"10"}]}', false),
	(162622330506113923, 13, 'http://127.0.0.1:37731/v1/chat/completions', false),
	(162622330506113923, 14, '{"choices":[{"index":0,"message":{"role":"assistant","content":"A parcel broke."},"finish_reason":"stop"}],"usage":{"prompt_tokens":32,"completion_tokens":3,"total_tokens":35}}', false),
	(162622330506113923, 15, 'A parcel broke.', false),
	(162622330506113923, 17, '{"inputs":["ticket"],"context":["summary"]}', false),
	(162622330506113923, 19, 'model: scripted
settings: {}
tools: [["send_mail","Write to the customer.",{"additionalProperties":false,"properties":{"text":{"type":"string"}},"required":["text"],"type":"object"}]]
schema: null', false),
	(162622330506113923, 21, 'You are Clerk. You work for a shop.
Your goal: Do the Clerk''s work well', false),
	(162622330506113923, 22, 'Answer this: Order 17 came broken, and I was charged twice.

Expected output: A short text

<output of="summary">
A parcel broke.
</output>', false),
	(162622330506113923, 24, '{"model":"scripted","tools":[{"type":"function","function":{"name":"send_mail","description":"Write to the customer.","parameters":{"additionalProperties":false,"properties":{"text":{"type":"string"}},"required":["text"],"type":"object"}}}],"messages":[{"role":"system","content":"21"},{"role":"user","content":"22"}]}', false),
	(162622330506113923, 25, 'http://127.0.0.1:41383/v1/chat/completions', false),
	(162622330506113923, 26, '{"choices":[{"index":0,"message":{"role":"assistant","content":null,"tool_calls":[{"id":"call_1_0","type":"function","function":{"name":"send_mail","arguments":"{\"text\":\"an apology\"}"}}]},"finish_reason":"tool_calls"}],"usage":{"prompt_tokens":53,"completion_tokens":1,"total_tokens":54}}', false),
	(162622330506113923, 27, '', false),
	(162622330506113923, 28, '{"calls":[["call_1_0","send_mail","{\"text\":\"an apology\"}"]]}', false),
	(162622330506113923, 30, '{"text":"an apology"}', false),
	(162622330506113923, 32, 'mailed an apology', false),
	(162622330506113923, 35, ',{"role":"assistant","content":"","tool_calls":[{"id":"call_1_0","type":"function","function":{"name":"send_mail","arguments":"{\"text\":\"an apology\"}"}}]},{"role":"tool","content":"mailed an apology","tool_call_id":"call_1_0"}]}', false),
	(162622330506113923, 36, '{"choices":[{"index":0,"message":{"role":"assistant","content":"Sent. []"},"finish_reason":"stop"}],"usage":{"prompt_tokens":58,"completion_tokens":2,"total_tokens":60}}', false),
	(162622330506113923, 37, 'Sent. []', false),
	(162622330769066054, 1, '{"ticket":"Be warm."}', false),
	(162622330769066054, 2, 'process: sequential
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
	(162622330769066054, 5, '{"inputs":[],"context":[]}', false),
	(162622330769066054, 7, 'model: scripted
settings: {}', false),
	(162622330769066054, 9, 'You are Analyst. You work for a shop.
Your goal: Do the Analyst''s work well', false),
	(162622330769066054, 10, 'Summarise the day.

Expected output: A short text', false),
	(162622330769066054, 11, 'A parcel broke.', false),
	(162622330769066054, 13, '{"inputs":["ticket"],"context":["summary"]}', false),
	(162622330769066054, 15, 'model: scripted
settings: {}
tools: [["send_mail","Write to the customer.",{"additionalProperties":false,"properties":{"text":{"type":"string"}},"required":["text"],"type":"object"}]]
schema: null', false),
	(162622330769066054, 17, 'You are Clerk. You work for a shop.
Your goal: Do the Clerk''s work well', false),
	(162622330769066054, 18, 'Answer this: Be warm.

Expected output: A short text

<output of="summary">
A parcel broke.
</output>', false),
	(162622330769066054, 20, '{"model":"scripted","tools":[{"type":"function","function":{"name":"send_mail","description":"Write to the customer.","parameters":{"additionalProperties":false,"properties":{"text":{"type":"string"}},"required":["text"],"type":"object"}}}],"messages":[{"role":"system","content":"17"},{"role":"user","content":"18"}]}', false),
	(162622330769066054, 21, 'http://127.0.0.1:42479/v1/chat/completions', false),
	(162622330769066054, 22, '{"choices":[{"index":0,"message":{"role":"assistant","content":null,"tool_calls":[{"id":"call_1_0","type":"function","function":{"name":"send_mail","arguments":"{\"text\":\"a warm word\"}"}}]},"finish_reason":"tool_calls"}],"usage":{"prompt_tokens":44,"completion_tokens":1,"total_tokens":45}}', false),
	(162622330769066054, 23, '', false),
	(162622330769066054, 24, '{"calls":[["call_1_0","send_mail","{\"text\":\"a warm word\"}"]]}', false),
	(162622330769066054, 26, '{"text":"a warm word"}', false),
	(162622339973748744, 1, '{"ticket":"Order 17 came broken, and I was charged twice."}', false),
	(162622339973748744, 2, 'process: sequential
task reply
Answer this: {ticket}
A short text
by Clerk
You are Clerk. You work for a shop.
Your goal: Do the Clerk''s work well
tools: look_up, charge', false),
	(162622339973748744, 5, '{"inputs":["ticket"],"context":[]}', false),
	(162622339973748744, 7, 'model: scripted
settings: {}
tools: [["look_up","Find an order.",{"additionalProperties":false,"properties":{"order":{"type":"integer"}},"required":["order"],"type":"object"}],["charge","Take a payment.",{"additionalProperties":false,"properties":{"order":{"type":"integer"}},"required":["order"],"type":"object"}]]
schema: null', false),
	(162622339973748744, 9, 'You are Clerk. You work for a shop.
Your goal: Do the Clerk''s work well', false),
	(162622339973748744, 10, 'Answer this: Order 17 came broken, and I was charged twice.

Expected output: A short text', false),
	(162622339973748744, 12, '{"model":"scripted","tools":[{"type":"function","function":{"name":"look_up","description":"Find an order.","parameters":{"additionalProperties":false,"properties":{"order":{"type":"integer"}},"required":["order"],"type":"object"}}},{"type":"function","function":{"name":"charge","description":"Take a payment.","parameters":{"additionalProperties":false,"properties":{"order":{"type":"integer"}},"required":["order"],"type":"object"}}}],"messages":[{"role":"system","content":"9"},{"role":"user","content":"10"}]}', false),
	(162622339973748744, 13, 'http://127.0.0.1:43435/v1/chat/completions', false),
	(162622347193596105, 1, '{"ticket":"Order 17 came broken, and I was charged twice."}', false),
	(162622347193596105, 2, 'process: sequential
task reply
Answer this: {ticket}
A short text
by Clerk
You are Clerk. You work for a shop.
Your goal: Do the Clerk''s work well
tools: ', false),
	(162622339973748744, 14, '{"choices":[{"index":0,"message":{"role":"assistant","content":null,"tool_calls":[{"id":"call_1_0","type":"function","function":{"name":"look_up","arguments":"{\"order\":17}"}}]},"finish_reason":"tool_calls"}],"usage":{"prompt_tokens":41,"completion_tokens":1,"total_tokens":42}}', false),
	(162622339973748744, 15, '', false),
	(162622339973748744, 16, '{"calls":[["call_1_0","look_up","{\"order\":17}"]]}', false),
	(162622339973748744, 18, '{"order":17}', false),
	(162622339973748744, 20, 'parcel 17 left the depot', false),
	(162622339973748744, 23, ',{"role":"assistant","content":"","tool_calls":[{"id":"call_1_0","type":"function","function":{"name":"look_up","arguments":"{\"order\":17}"}}]},{"role":"tool","content":"parcel 17 left the depot","tool_call_id":"call_1_0"}]}', false),
	(162622339973748744, 24, '{"choices":[{"index":0,"message":{"role":"assistant","content":null,"tool_calls":[{"id":"call_2_0","type":"function","function":{"name":"charge","arguments":"{\"order\":17}"}}]},"finish_reason":"tool_calls"}],"usage":{"prompt_tokens":48,"completion_tokens":1,"total_tokens":49}}', false),
	(162622339973748744, 25, '{"calls":[["call_2_0","charge","{\"order\":17}"]]}', false),
	(162622346812432536, 1, '{"ticket":"Order 17 came broken, and I was charged twice."}', false),
	(162622346812432536, 2, 'process: sequential
task reply
Answer this: {ticket}
A short text
by Clerk
You are Clerk. You work for a shop.
Your goal: Do the Clerk''s work well
tools: send_mail', false),
	(162622346812432536, 5, '{"inputs":["ticket"],"context":[]}', false),
	(162622346812432536, 7, 'model: scripted
settings: {}
tools: [["send_mail","Write to the customer.",{"additionalProperties":false,"properties":{"text":{"type":"string"}},"required":["text"],"type":"object"}]]
schema: null', false),
	(162622346812432536, 9, 'You are Clerk. You work for a shop.
Your goal: Do the Clerk''s work well', false),
	(162622346812432536, 10, 'Answer this: Order 17 came broken, and I was charged twice.

Expected output: A short text', false),
	(162622346812432536, 12, '{"model":"scripted","tools":[{"type":"function","function":{"name":"send_mail","description":"Write to the customer.","parameters":{"additionalProperties":false,"properties":{"text":{"type":"string"}},"required":["text"],"type":"object"}}}],"messages":[{"role":"system","content":"9"},{"role":"user","content":"10"}]}', false),
	(162622346812432536, 13, 'http://127.0.0.1:41815/v1/chat/completions', false),
	(162622346812432536, 14, '{"choices":[{"index":0,"message":{"role":"assistant","content":null,"tool_calls":[{"id":"call_1_0","type":"function","function":{"name":"send_mail","arguments":"{\"text\":\"an apology\"}"}}]},"finish_reason":"tool_calls"}],"usage":{"prompt_tokens":41,"completion_tokens":1,"total_tokens":42}}', false),
	(162622346812432536, 15, '', false),
	(162622346812432536, 16, '{"calls":[["call_1_0","send_mail","{\"text\":\"an apology\"}"]]}', false),
	(162622346812432536, 18, '{"text":"an apology"}', false),
	(162622346812432536, 20, 'mailed an apology', false),
	(162622346812432536, 23, ',{"role":"assistant","content":"","tool_calls":[{"id":"call_1_0","type":"function","function":{"name":"send_mail","arguments":"{\"text\":\"an apology\"}"}}]},{"role":"tool","content":"mailed an apology","tool_call_id":"call_1_0"}]}', false),
	(162622347193596105, 9, 'You are Clerk. You work for a shop.
Your goal: Do the Clerk''s work well', false),
	(162622347193596105, 10, 'Answer this: Order 17 came broken, and I was charged twice.

Expected output: A short text', false),
	(162622347193596105, 12, '{"model":"scripted","messages":[{"role":"system","content":"9"},{"role":"user","content":"10"}]}', false),
	(162622347193596105, 13, 'http://127.0.0.1:45231/v1/chat/completions', false),
	(162622347193596105, 14, '{"choices":[{"index":0,"message":{"role":"assistant","content":"Your card is [card]."},"finish_reason":"stop"}],"usage":{"prompt_tokens":41,"completion_tokens":7,"total_tokens":48}}', true),
	(162622347193596105, 15, 'Your card is [card].', true),
	(162622347312184112, 1, '{"ticket":"Order 17 was charged to the card [card]."}', true),
	(162622347312184112, 2, 'process: sequential
task reply
Answer this: {ticket}
A short text
by Clerk
You are Clerk. You work for a shop.
Your goal: Do the Clerk''s work well
tools: look_up, refund, send_mail', false),
	(162622347312184112, 5, '{"inputs":["ticket"],"context":[]}', false),
	(162622347312184112, 7, 'model: scripted
settings: {}
tools: [["look_up","Find an order.",{"additionalProperties":false,"properties":{"order":{"type":"integer"}},"required":["order"],"type":"object"}],["refund","Pay money back.",{"additionalProperties":false,"properties":{"order":{"type":"integer"},"amount":{"type":"number"}},"required":["order","amount"],"type":"object"}],["send_mail","Write to the customer.",{"additionalProperties":false,"properties":{"text":{"type":"string"}},"required":["text"],"type":"object"}]]
schema: null', false),
	(162622347312184112, 9, 'You are Clerk. You work for a shop.
Your goal: Do the Clerk''s work well', false),
	(162622347312184112, 10, 'Answer this: Order 17 was charged to the card [card].

Expected output: A short text', false),
	(162622347312184112, 12, '{"model":"scripted","tools":[{"type":"function","function":{"name":"look_up","description":"Find an order.","parameters":{"additionalProperties":false,"properties":{"order":{"type":"integer"}},"required":["order"],"type":"object"}}},{"type":"function","function":{"name":"refund","description":"Pay money back.","parameters":{"additionalProperties":false,"properties":{"order":{"type":"integer"},"amount":{"type":"number"}},"required":["order","amount"],"type":"object"}}},{"type":"function","function":{"name":"send_mail","description":"Write to the customer.","parameters":{"additionalProperties":false,"properties":{"text":{"type":"string"}},"required":["text"],"type":"object"}}}],"messages":[{"role":"system","content":"9"},{"role":"user","content":"Answer this: Order 17 was charged to the card [card].\n\nExpected output: A short text"}]}', false),
	(162622347312184112, 13, 'http://127.0.0.1:35345/v1/chat/completions', false),
	(162622347312184112, 14, '{"choices":[{"index":0,"message":{"role":"assistant","content":null,"tool_calls":[{"id":"call_1_0","type":"function","function":{"name":"look_up","arguments":"{\"order\":17}"}}]},"finish_reason":"tool_calls"}],"usage":{"prompt_tokens":42,"completion_tokens":1,"total_tokens":43}}', false),
	(162622347312184112, 15, '', false),
	(162622347312184112, 16, '{"calls":[["call_1_0","look_up","{\"order\":17}"]]}', false),
	(162622347312184112, 18, '{"order":17}', false),
	(162622347312184112, 20, 'parcel 17 left the depot', false),
	(162622347312184112, 23, ',{"role":"assistant","content":"","tool_calls":[{"id":"call_1_0","type":"function","function":{"name":"look_up","arguments":"{\"order\":17}"}}]},{"role":"tool","content":"parcel 17 left the depot","tool_call_id":"call_1_0"}]}', false),
	(162622347312184112, 24, '{"choices":[{"index":0,"message":{"role":"assistant","content":null,"tool_calls":[{"id":"call_2_0","type":"function","function":{"name":"refund","arguments":"{\"order\":17,\"amount\":40}"}},{"id":"call_2_1","type":"function","function":{"name":"send_mail","arguments":"{\"text\":\"an apology\"}"}}]},"finish_reason":"tool_calls"}],"usage":{"prompt_tokens":49,"completion_tokens":1,"total_tokens":50}}', false),
	(162622347312184112, 25, '{"calls":[["call_2_0","refund","{\"order\":17,\"amount\":40}"],["call_2_1","send_mail","{\"text\":\"an apology\"}"]]}', false),
	(162622347312184112, 27, '{"order":17,"amount":40}', false),
	(162622347312184112, 29, '{"text":"an apology"}', false),
	(162622347312184112, 31, 'mailed an apology', false),
	(162622347543109015, 1, '{"customer":"ada","ticket":"Order 17 came broken, and I was charged twice."}', false),
	(162622347543109015, 2, 'process: sequential
task reply
Answer this: {ticket}
A short text
by Clerk
You are Clerk. You work for a shop.
Your goal: Do the Clerk''s work well
tools: ', false),
	(162622347543109015, 5, '{"inputs":["ticket"],"context":[]}', false),
	(162622347543109015, 7, 'Answer this: Order 17 came broken, and I was charged twice.

Expected output: A short text', false),
	(162622347543109015, 9, '[["policy","Broken goods are replaced."]]', false),
	(162622347543109015, 12, '[["a note","Ada prefers a refund of an order to her card."]]', false),
	(162622347543109015, 14, 'model: scripted
settings: {}', false),
	(162622347543109015, 16, 'You are Clerk. You work for a shop.
Your goal: Do the Clerk''s work well', false),
	(162622347543109015, 17, 'Answer this: Order 17 came broken, and I was charged twice.

Expected output: A short text

These passages come from your reference material. Use those that bear on the work.

<knowledge from="policy">
Broken goods are replaced.
</knowledge>

These notes were kept before this run, and may be out of date. Use those that help.

<memory from="a note">
Ada prefers a refund of an order to her card.
</memory>', false),
	(162622347543109015, 19, '{"model":"scripted","messages":[{"role":"system","content":"16"},{"role":"user","content":"17"}]}', false),
	(162622347543109015, 20, 'http://127.0.0.1:34475/v1/chat/completions', false),
	(162622347543109015, 21, 'Order 17 gets a new vase. [goods are replaced; prefers a refund]', false),
	(162622347543109015, 22, '{"choices":[{"index":0,"message":{"role":"assistant","content":"21"},"finish_reason":"stop"}],"usage":{"prompt_tokens":120,"completion_tokens":16,"total_tokens":136}}', false),
	(162622347543109015, 25, '', false),
	(162622347786374737, 1, '{"customer":"ada","ticket":"Order 17 came broken, and I was charged twice."}', false),
	(162622347786374737, 2, 'process: sequential
task reply
Answer this: {ticket}
A short text
by Lead
You are Lead. You work for a shop.
Your goal: Do the Lead''s work well
tools: ', false),
	(162622347786374737, 5, '{"inputs":["ticket"],"context":[]}', false),
	(162622347786374737, 7, 'Answer this: Order 17 came broken, and I was charged twice.

Expected output: A short text', false),
	(162622347786374737, 9, '[["policy","Broken goods are replaced."]]', false),
	(162622347786374737, 12, '[["reply in run knowledge_and_memory","Order 17 gets a new vase. [goods are replaced; prefers a refund]"],["a note","Ada prefers a refund of an order to her card."]]', false),
	(162622348015754381, 41, 'Write the reply.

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
	(162622348015754381, 43, '{"model":"scripted","messages":[{"role":"system","content":"40"},{"role":"user","content":"41"}]}', false),
	(162622347786374737, 14, 'model: scripted
settings: {}
tools: [["delegate","Hand a part of the job to a coworker, who gets your inputs too. Calls run at once. Coworkers:\n- Clerk: Do the Clerk''s work well (tools: refund)",{"type":"object","properties":{"coworker":{"type":"string","enum":["Clerk"]},"task":{"type":"string","description":"what to produce"},"expected_output":{"type":"string","description":"in what form"},"leave_alone":{"type":"string","description":"what not to do"},"use_results":{"type":"array","items":{"type":"string"},"description":"ids of earlier results that it needs"}},"required":["coworker","task","expected_output"]}]]
schema: null', false),
	(162622347786374737, 16, 'You are Lead. You work for a shop.
Your goal: Do the Lead''s work well', false),
	(162622347786374737, 17, 'Answer this: Order 17 came broken, and I was charged twice.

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
	(162622347786374737, 19, '{"model":"scripted","tools":[{"type":"function","function":{"name":"delegate","description":"Hand a part of the job to a coworker, who gets your inputs too. Calls run at once. Coworkers:\n- Clerk: Do the Clerk''s work well (tools: refund)","parameters":{"type":"object","properties":{"coworker":{"type":"string","enum":["Clerk"]},"task":{"type":"string","description":"what to produce"},"expected_output":{"type":"string","description":"in what form"},"leave_alone":{"type":"string","description":"what not to do"},"use_results":{"type":"array","items":{"type":"string"},"description":"ids of earlier results that it needs"}},"required":["coworker","task","expected_output"]}}}],"messages":[{"role":"system","content":"16"},{"role":"user","content":"17"}]}', false),
	(162622347786374737, 20, 'http://127.0.0.1:38257/v1/chat/completions', false),
	(162622347786374737, 21, '{"coworker":"Clerk","task":"Refund order 17","expected_output":"One line"}', false),
	(162622347786374737, 22, '{"choices":[{"index":0,"message":{"role":"assistant","content":null,"tool_calls":[{"id":"call_1_0","type":"function","function":{"name":"delegate","arguments":"21"}}]},"finish_reason":"tool_calls"}],"usage":{"prompt_tokens":151,"completion_tokens":1,"total_tokens":152}}', false),
	(162622347786374737, 23, '', false),
	(162622347786374737, 24, '{"calls":[["call_1_0","delegate","21"]]}', false),
	(162622347786374737, 26, '{"brief":"Refund order 17\n\nExpected output: One line","inputs":["ticket"],"context":[]}', false),
	(162622347786374737, 28, 'Refund order 17

Expected output: One line

<ticket>
Order 17 came broken, and I was charged twice.
</ticket>', false),
	(162622347786374737, 33, 'model: scripted
settings: {}
tools: [["refund","Pay money back.",{"additionalProperties":false,"properties":{"order":{"type":"integer"},"amount":{"type":"number"}},"required":["order","amount"],"type":"object"}]]
schema: null', false),
	(162622347786374737, 35, 'You are Clerk. You work for a shop.
Your goal: Do the Clerk''s work well', false),
	(162622347786374737, 36, 'Refund order 17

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
	(162622347786374737, 38, '{"model":"scripted","tools":[{"type":"function","function":{"name":"refund","description":"Pay money back.","parameters":{"additionalProperties":false,"properties":{"order":{"type":"integer"},"amount":{"type":"number"}},"required":["order","amount"],"type":"object"}}}],"messages":[{"role":"system","content":"35"},{"role":"user","content":"36"}]}', false),
	(162622347786374737, 39, 'http://127.0.0.1:34131/v1/chat/completions', false),
	(162622347786374737, 40, '{"choices":[{"index":0,"message":{"role":"assistant","content":null,"tool_calls":[{"id":"call_1_0","type":"function","function":{"name":"refund","arguments":"{\"order\":17,\"amount\":40}"}}]},"finish_reason":"tool_calls"}],"usage":{"prompt_tokens":172,"completion_tokens":1,"total_tokens":173}}', false),
	(162622347786374737, 41, '{"calls":[["call_1_0","refund","{\"order\":17,\"amount\":40}"]]}', false),
	(162622347786374737, 43, '{"order":17,"amount":40}', false),
	(162622348015754381, 1, '{"ticket":"Order 17 came broken, and I was charged twice."}', false),
	(162622348015754381, 2, '@start() gather
@listen(gather) keep
@router(keep) begin
@listen(again) draft
@router(draft) judge
@listen(good) publish', false),
	(162622348015754381, 5, '', false),
	(162622348015754381, 6, '{"set":{"id":"6dfd2c8b-a981-4407-8b29-438ea173abc4","ticket":"Order 17 came broken, and I was charged twice."}}', false),
	(162622348015754381, 8, '{"inputs":[],"context":[]}', false),
	(162622348015754381, 10, '[]', false),
	(162622348015754381, 14, '{"inputs":["ticket"],"context":[]}', false),
	(162622348015754381, 16, 'model: scripted
settings: {}', false),
	(162622348015754381, 18, 'You are Analyst. You work for a shop.
Your goal: Do the Analyst''s work well', false),
	(162622348015754381, 19, 'Summarise: Order 17 came broken, and I was charged twice.

Expected output: A short text', false),
	(162622348015754381, 21, '{"model":"scripted","messages":[{"role":"system","content":"18"},{"role":"user","content":"19"}]}', false),
	(162622348015754381, 22, 'http://127.0.0.1:41315/v1/chat/completions', false),
	(162622348015754381, 23, '{"choices":[{"index":0,"message":{"role":"assistant","content":"A parcel broke."},"finish_reason":"stop"}],"usage":{"prompt_tokens":42,"completion_tokens":3,"total_tokens":45}}', false),
	(162622348015754381, 24, 'A parcel broke.', false),
	(162622348015754381, 26, '{"inputs":[],"context":["summary"]}', false),
	(162622348015754381, 29, 'You are Lawyer. You work for a shop.
Your goal: Do the Lawyer''s work well', false),
	(162622348015754381, 30, 'Rate the risk.

Expected output: A short text
Write it in Markdown.

<output of="summary">
A parcel broke.
</output>', false),
	(162622348015754381, 32, '{"model":"scripted","messages":[{"role":"system","content":"29"},{"role":"user","content":"30"}]}', false),
	(162622348015754381, 33, 'http://127.0.0.1:35475/v1/chat/completions', false),
	(162622348015754381, 34, '{"choices":[{"index":0,"message":{"role":"assistant","content":"Low. [A parcel broke]"},"finish_reason":"stop"}],"usage":{"prompt_tokens":48,"completion_tokens":5,"total_tokens":53}}', false),
	(162622348015754381, 35, 'Low. [A parcel broke]', false),
	(162622348015754381, 37, '{"inputs":["ticket"],"context":["summary","risk"]}', false),
	(162622348015754381, 40, 'You are Writer. You work for a shop.
Your goal: Do the Writer''s work well', false),
	(162622348015754381, 44, 'http://127.0.0.1:41189/v1/chat/completions', false),
	(162622348015754381, 45, '{"choices":[{"index":0,"message":{"role":"assistant","content":"Sorry. [A parcel broke; Low.; charged twice]"},"finish_reason":"stop"}],"usage":{"prompt_tokens":73,"completion_tokens":11,"total_tokens":84}}', false),
	(162622348015754381, 46, 'Sorry. [A parcel broke; Low.; charged twice]', false),
	(162622348015754381, 47, '{"$type":"clearcrew._crew.outputs:CrewOutput","value":{"raw":"Sorry. [A parcel broke; Low.; charged twice]","pydantic":null,"json_dict":null,"items":null,"tasks_output":[{"$type":"clearcrew._crew.outputs:TaskOutput","value":{"raw":"A parcel broke.","pydantic":null,"json_dict":null,"items":null,"name":"summary","description":"Summarise: Order 17 came broken, and I was charged twice.","expected_output":"A short text","agent":"Analyst","messages":[{"role":"system","content":"You are Analyst. You work for a shop.\nYour goal: Do the Analyst''s work well"},{"role":"user","content":"Summarise: Order 17 came broken, and I was charged twice.\n\nExpected output: A short text"},{"role":"assistant","content":"A parcel broke."}]}},{"$type":"clearcrew._crew.outputs:TaskOutput","value":{"raw":"Low. [A parcel broke]","pydantic":null,"json_dict":null,"items":null,"name":"risk","description":"Rate the risk.","expected_output":"A short text","agent":"Lawyer","messages":[{"role":"system","content":"You are Lawyer. You work for a shop.\nYour goal: Do the Lawyer''s work well"},{"role":"user","content":"Rate the risk.\n\nExpected output: A short text\nWrite it in Markdown.\n\n<output of=\"summary\">\nA parcel broke.\n</output>"},{"role":"assistant","content":"Low. [A parcel broke]"}]}},{"$type":"clearcrew._crew.outputs:TaskOutput","value":{"raw":"Sorry. [A parcel broke; Low.; charged twice]","pydantic":null,"json_dict":null,"items":null,"name":"reply","description":"Write the reply.","expected_output":"A short text","agent":"Writer","messages":[{"role":"system","content":"You are Writer. You work for a shop.\nYour goal: Do the Writer''s work well"},{"role":"user","content":"Write the reply.\n\nExpected output: A short text\n\n<ticket>\nOrder 17 came broken, and I was charged twice.\n</ticket>\n\n<output of=\"summary\">\nA parcel broke.\n</output>\n\n<output of=\"risk\">\nLow. [A parcel broke]\n</output>"},{"role":"assistant","content":"Sorry. [A parcel broke; Low.; charged twice]"}]}}],"token_usage":{"$type":"clearcrew._values:UsageMetrics","value":{"total_tokens":182,"prompt_tokens":163,"cached_prompt_tokens":0,"completion_tokens":19,"reasoning_tokens":0,"successful_requests":3}},"run_id":"flow","status":"ok","findings":[],"skipped":[],"answered_by":["reply"]}}', false),
	(162622348015754381, 48, '{"set":{"drafts":[],"kept":{"set":{"$type":"set","value":[1]},"tuple":{"$type":"tuple","value":[1,"a"]},"date":{"$type":"date","value":"2026-05-04"},"path":{"$type":"Path","value":"out/a.txt"},"enum":{"$type":"upgrade.programs:Mood","value":"cross"},"dataclass":{"$type":"upgrade.programs:Parcel","value":{"order":17,"size":{"$type":"tuple","value":[2,3]}}},"model":{"$type":"upgrade.programs:Label","value":{"topic":"other"}}}},"gone":[],"half_done":[],"turn":1}', false),
	(162622348015754381, 50, '{"inputs":[],"context":["gather"]}', false),
	(162622348015754381, 52, '["gather"]', false),
	(162622348015754381, 54, 'null', false),
	(162622348015754381, 55, '{"set":{"reply":"Sorry. [A parcel broke; Low.; charged twice]"},"gone":[],"half_done":[],"turn":2}', false),
	(162622348015754381, 57, '{"inputs":[],"context":["keep"]}', false),
	(162622348015754381, 59, '["keep"]', false),
	(162622348015754381, 61, '"again"', false),
	(162622348015754381, 62, '{"set":{},"gone":[],"half_done":[],"turn":3}', false),
	(162622348015754381, 63, 'again', false),
	(162622348015754381, 65, '{"inputs":[],"context":["begin"]}', false),
	(162622348015754381, 67, '["begin"]', false),
	(162622348015754381, 71, 'Write draft 1.', false),
	(162622348015754381, 73, '{"model":"scripted","messages":[{"role":"user","content":"Write draft 1."}]}', false),
	(162622348015754381, 74, 'http://127.0.0.1:41291/v1/chat/completions', false),
	(162622348015754381, 75, '{"choices":[{"index":0,"message":{"role":"assistant","content":"Draft 1."},"finish_reason":"stop"}],"usage":{"prompt_tokens":4,"completion_tokens":2,"total_tokens":6}}', false),
	(162622348015754381, 76, 'Draft 1.', false),
	(162622348015754381, 77, '{"set":{"drafts":["Draft 1."]},"gone":[],"half_done":[],"turn":4}', false),
	(162622348015754381, 79, '{"inputs":[],"context":["draft"]}', false),
	(162622348015754381, 81, '["draft"]', false),
	(162622348015754381, 83, '{"set":{},"gone":[],"half_done":[],"turn":5}', false),
	(162622348015754381, 85, '{"inputs":[],"context":["judge"]}', false),
	(162622348015754381, 87, '["judge"]', false),
	(162622348015754381, 91, 'Write draft 2.', false),
	(162622348015754381, 93, '{"model":"scripted","messages":[{"role":"user","content":"Write draft 2."}]}', false),
	(162622348015754381, 94, 'http://127.0.0.1:43091/v1/chat/completions', false),
	(162622348015754381, 95, '{"choices":[{"index":0,"message":{"role":"assistant","content":"Draft 2."},"finish_reason":"stop"}],"usage":{"prompt_tokens":4,"completion_tokens":2,"total_tokens":6}}', false),
	(162622348015754381, 96, 'Draft 2.', false),
	(162622348015754381, 97, '{"set":{"drafts":["Draft 1.","Draft 2."]},"gone":[],"half_done":[],"turn":6}', false),
	(162622348015754381, 101, '"good"', false),
	(162622348015754381, 102, '{"set":{},"gone":[],"half_done":[],"turn":7}', false),
	(162622348015754381, 103, 'good', false),
	(162622348015754381, 107, '{"$type":"tuple","value":["Draft 2.",{"$type":"upgrade.programs:Mood","value":"calm"}]}', false),
	(162622348015754381, 108, '{"set":{},"gone":[],"half_done":[],"turn":8}', false),
	(162622348578327875, 1, '{"ticket":"Order 17 came broken, and I was charged twice."}', false),
	(162622348578327875, 2, '@start() sort
@listen(sort) schedule
@listen(sort) settle
@listen(schedule and settle) close', false),
	(162622348578327875, 5, '', false),
	(162622348578327875, 6, '{"set":{"ticket":"Order 17 came broken, and I was charged twice.","label":null,"due":null,"notes":[],"tags":{"$type":"set","value":[]},"tries":0,"id":"b2695410-5e25-488e-ad14-9b997508210a"}}', false),
	(162622348578327875, 8, '{"inputs":[],"context":[]}', false),
	(162622348578327875, 10, '[]', false),
	(162622348578327875, 13, 'model: scripted
settings: {}
tools: []
schema: {"properties":{"topic":{"enum":["billing","damage","other"],"type":"string"}},"required":["topic"],"type":"object"}', false),
	(162622348578327875, 15, 'Order 17 came broken, and I was charged twice.
Reply with JSON only: {"topic": "billing"|"damage"|"other"}', false),
	(162622348578327875, 17, '{"model":"scripted","messages":[{"role":"user","content":"15"}],"response_format":{"type":"json_schema","json_schema":{"name":"answer","strict":true,"schema":{"properties":{"topic":{"enum":["billing","damage","other"],"type":"string"}},"required":["topic"],"type":"object","additionalProperties":false}}}}', false),
	(162622348578327875, 18, 'http://127.0.0.1:41121/v1/chat/completions', false),
	(162622348578327875, 19, '{"choices":[{"index":0,"message":{"role":"assistant","content":"{\"topic\":\"damage\"}"},"finish_reason":"stop"}],"usage":{"prompt_tokens":27,"completion_tokens":4,"total_tokens":31}}', false),
	(162622348578327875, 20, '{"topic":"damage"}', false),
	(162622348578327875, 21, '{"$type":"upgrade.programs:Parcel","value":{"order":17,"size":{"$type":"tuple","value":[2,3]}}}', false),
	(162622348578327875, 22, '{"set":{"label":{"$type":"upgrade.programs:Label","value":{"topic":"damage"}}},"gone":[],"half_done":[],"turn":1}', false),
	(162622348578327875, 24, '{"inputs":[],"context":["sort"]}', false),
	(162622348578327875, 26, '["sort"]', false),
	(162622348578327875, 31, '{"$type":"tuple","value":[2,3]}', false),
	(162622348578327875, 32, '{"set":{"due":{"$type":"date","value":"2026-05-04"},"tags":{"$type":"set","value":["dated"]}},"gone":[],"half_done":[],"turn":2}', false),
	(162622348578327875, 34, 'model: scripted
settings: {}
tools: []
schema: {"properties":{"level":{"type":"integer"},"due":{"format":"date","type":"string"}},"required":["level","due"],"type":"object"}', false),
	(162622348578327875, 36, 'Order 17
Reply with JSON only: {"level": integer, "due": date}', false),
	(162622348578327875, 38, '{"model":"scripted","messages":[{"role":"user","content":"36"}],"response_format":{"type":"json_schema","json_schema":{"name":"answer","strict":true,"schema":{"properties":{"level":{"type":"integer"},"due":{"format":"date","type":"string"}},"required":["level","due"],"type":"object","additionalProperties":false}}}}', false),
	(162622348578327875, 39, 'http://127.0.0.1:35267/v1/chat/completions', false),
	(162622348578327875, 40, '{"choices":[{"index":0,"message":{"role":"assistant","content":"{\"level\":2,\"due\":\"2026-05-04\"}"},"finish_reason":"stop"}],"usage":{"prompt_tokens":16,"completion_tokens":7,"total_tokens":23}}', false),
	(162622348578327875, 41, '{"level":2,"due":"2026-05-04"}', false),
	(162622348578327875, 44, '{"inputs":["ticket"],"context":[]}', false),
	(162622348578327875, 46, 'model: scripted
settings: {}
tools: [["look_up","Find an order.",{"additionalProperties":false,"properties":{"order":{"type":"integer"}},"required":["order"],"type":"object"}],["refund","Pay money back.",{"additionalProperties":false,"properties":{"order":{"type":"integer"},"amount":{"type":"number"}},"required":["order","amount"],"type":"object"}],["send_mail","Write to the customer.",{"additionalProperties":false,"properties":{"text":{"type":"string"}},"required":["text"],"type":"object"}]]
schema: null', false),
	(162622348578327875, 48, 'You are Clerk. You work for a shop.
Your goal: Do the Clerk''s work well', false),
	(162622348578327875, 49, 'Answer this: Order 17 came broken, and I was charged twice.

Expected output: A short text', false),
	(162622348578327875, 51, '{"model":"scripted","tools":[{"type":"function","function":{"name":"look_up","description":"Find an order.","parameters":{"additionalProperties":false,"properties":{"order":{"type":"integer"}},"required":["order"],"type":"object"}}},{"type":"function","function":{"name":"refund","description":"Pay money back.","parameters":{"additionalProperties":false,"properties":{"order":{"type":"integer"},"amount":{"type":"number"}},"required":["order","amount"],"type":"object"}}},{"type":"function","function":{"name":"send_mail","description":"Write to the customer.","parameters":{"additionalProperties":false,"properties":{"text":{"type":"string"}},"required":["text"],"type":"object"}}}],"messages":[{"role":"system","content":"48"},{"role":"user","content":"49"}]}', false),
	(162622348578327875, 52, 'http://127.0.0.1:42717/v1/chat/completions', false),
	(162622348578327875, 53, '{"choices":[{"index":0,"message":{"role":"assistant","content":null,"tool_calls":[{"id":"call_1_0","type":"function","function":{"name":"look_up","arguments":"{\"order\":17}"}}]},"finish_reason":"tool_calls"}],"usage":{"prompt_tokens":41,"completion_tokens":1,"total_tokens":42}}', false),
	(162622348578327875, 54, '{"calls":[["call_1_0","look_up","{\"order\":17}"]]}', false),
	(162622348578327875, 56, '{"order":17}', false),
	(162622348578327875, 58, 'parcel 17 left the depot', false),
	(162622348578327875, 61, ',{"role":"assistant","content":"","tool_calls":[{"id":"call_1_0","type":"function","function":{"name":"look_up","arguments":"{\"order\":17}"}}]},{"role":"tool","content":"parcel 17 left the depot","tool_call_id":"call_1_0"}]}', false),
	(162622348578327875, 62, '{"choices":[{"index":0,"message":{"role":"assistant","content":null,"tool_calls":[{"id":"call_2_0","type":"function","function":{"name":"refund","arguments":"{\"order\":17,\"amount\":40}"}},{"id":"call_2_1","type":"function","function":{"name":"send_mail","arguments":"{\"text\":\"an apology\"}"}}]},"finish_reason":"tool_calls"}],"usage":{"prompt_tokens":48,"completion_tokens":1,"total_tokens":49}}', false),
	(162622348578327875, 63, '{"calls":[["call_2_0","refund","{\"order\":17,\"amount\":40}"],["call_2_1","send_mail","{\"text\":\"an apology\"}"]]}', false),
	(162622348578327875, 65, '{"order":17,"amount":40}', false),
	(162622348578327875, 67, '{"text":"an apology"}', false),
	(162622348578327875, 69, 'mailed an apology', false),
	(162622354072928389, 1, '{"ticket":"Order 17 came broken, and I was charged twice."}', false),
	(162622354072928389, 2, '@start() begin
@listen(begin) slow
@listen(begin) quick
@listen(quick) after_quick
@listen(slow and after_quick) close', false),
	(162622354072928389, 5, '', false),
	(162622354072928389, 6, '{"set":{"ticket":"Order 17 came broken, and I was charged twice.","label":null,"due":null,"notes":[],"tags":{"$type":"set","value":[]},"tries":0,"id":"2ef5f35a-d5e2-44ba-a2b7-6e5b2ef1088f"}}', false),
	(162622354072928389, 8, '{"inputs":[],"context":[]}', false),
	(162622354072928389, 10, '[]', false),
	(162622354072928389, 12, 'null', false),
	(162622354072928389, 13, '{"set":{"notes":["begun"]},"gone":[],"half_done":[],"turn":1}', false),
	(162622354072928389, 15, '{"inputs":[],"context":["begin"]}', false),
	(162622354072928389, 17, '["begin"]', false),
	(162622354072928389, 22, '{"set":{"notes":["begun","slow"],"tags":{"$type":"set","value":["quick"]},"tries":1},"gone":[],"half_done":[["task:slow",{"notes":["begun"],"tries":0},{"notes":["begun","slow"],"tries":1}]],"turn":2}', false),
	(162622354072928389, 24, '{"inputs":[],"context":["quick"]}', false),
	(162622354072928389, 26, '["quick"]', false),
	(162622354072928389, 28, '{"set":{},"gone":[],"half_done":[["task:slow",{"notes":["begun"],"tries":0},{"notes":["begun","slow"],"tries":1}]],"turn":3}', false),
	(162622354072928389, 30, 'model: scripted
settings: {}', false),
	(162622354072928389, 32, 'Count the vases.', false),
	(162622354072928389, 34, '{"model":"scripted","messages":[{"role":"user","content":"Count the vases."}]}', false),
	(162622354072928389, 35, 'http://127.0.0.1:42647/v1/chat/completions', false),
	(162622354072928389, 36, '{"choices":[{"index":0,"message":{"role":"assistant","content":"Counted."},"finish_reason":"stop"}],"usage":{"prompt_tokens":5,"completion_tokens":2,"total_tokens":7}}', false),
	(162622354072928389, 37, 'Counted.', false),
	(162622354489853779, 1, '{"id":"ada"}', false),
	(162622354489853779, 2, '@start() count', false),
	(162622354489853779, 5, '', false),
	(162622354489853779, 6, '{"set":{"id":"ada"}}', false),
	(162622354489853779, 8, '{"inputs":[],"context":[]}', false),
	(162622354489853779, 10, '[]', false),
	(162622354489853779, 12, '[{"$type":"date","value":"2026-05-04"}]', false),
	(162622354489853779, 13, '{"set":{"days":[{"$type":"date","value":"2026-05-04"}]},"gone":[],"half_done":[],"turn":1,"saved":{"id":"ada","days":[{"$type":"date","value":"2026-05-04"}]}}', false),
	(162622359312484925, 1, '{"ticket":"Parcel 1 is late."}', false),
	(162622359312484925, 2, 'process: sequential
task reply
Answer this: {ticket}
A short text
by Clerk
You are Clerk. You work for a shop.
Your goal: Do the Clerk''s work well
tools: refund, send_mail', false),
	(162622359312484925, 5, '{"inputs":["ticket"],"context":[]}', false),
	(162622359312484925, 7, 'model: scripted
settings: {}
tools: [["refund","Pay money back.",{"additionalProperties":false,"properties":{"order":{"type":"integer"},"amount":{"type":"number"}},"required":["order","amount"],"type":"object"}],["send_mail","Write to the customer.",{"additionalProperties":false,"properties":{"text":{"type":"string"}},"required":["text"],"type":"object"}]]
schema: null', false),
	(162622359312484925, 9, 'You are Clerk. You work for a shop.
Your goal: Do the Clerk''s work well', false),
	(162622359312484925, 10, 'Answer this: Parcel 1 is late.

Expected output: A short text', false),
	(162622359312484925, 23, ',{"role":"assistant","content":"","tool_calls":[{"id":"call_1_0","type":"function","function":{"name":"send_mail","arguments":"{\"text\":\"word of 1\"}"}}]},{"role":"tool","content":"mailed word of 1","tool_call_id":"call_1_0"}]}', false),
	(162622359312484925, 12, '{"model":"scripted","tools":[{"type":"function","function":{"name":"refund","description":"Pay money back.","parameters":{"additionalProperties":false,"properties":{"order":{"type":"integer"},"amount":{"type":"number"}},"required":["order","amount"],"type":"object"}}},{"type":"function","function":{"name":"send_mail","description":"Write to the customer.","parameters":{"additionalProperties":false,"properties":{"text":{"type":"string"}},"required":["text"],"type":"object"}}}],"messages":[{"role":"system","content":"9"},{"role":"user","content":"10"}]}', false),
	(162622359312484925, 13, 'http://127.0.0.1:45553/v1/chat/completions', false),
	(162622359312484925, 14, '{"choices":[{"index":0,"message":{"role":"assistant","content":null,"tool_calls":[{"id":"call_1_0","type":"function","function":{"name":"send_mail","arguments":"{\"text\":\"word of 1\"}"}}]},"finish_reason":"tool_calls"}],"usage":{"prompt_tokens":34,"completion_tokens":1,"total_tokens":35}}', false),
	(162622359312484925, 15, '', false),
	(162622359312484925, 16, '{"calls":[["call_1_0","send_mail","{\"text\":\"word of 1\"}"]]}', false),
	(162622359312484925, 18, '{"text":"word of 1"}', false),
	(162622359312484925, 20, 'mailed word of 1', false),
	(162622359985020677, 2, 'process: sequential
task reply
Answer this: {ticket}
A short text
by Clerk
You are Clerk. You work for a shop.
Your goal: Do the Clerk''s work well
tools: refund, send_mail', false),
	(162622359985020677, 5, '{"inputs":["ticket"],"context":[]}', false),
	(162622359985020677, 7, 'model: scripted
settings: {}
tools: [["refund","Pay money back.",{"additionalProperties":false,"properties":{"order":{"type":"integer"},"amount":{"type":"number"}},"required":["order","amount"],"type":"object"}],["send_mail","Write to the customer.",{"additionalProperties":false,"properties":{"text":{"type":"string"}},"required":["text"],"type":"object"}]]
schema: null', false),
	(162622359985020677, 9, 'You are Clerk. You work for a shop.
Your goal: Do the Clerk''s work well', false),
	(162622359985020677, 10, 'Answer this: Parcel 3 travels slowly.

Expected output: A short text', false),
	(162622359985020677, 12, '{"model":"scripted","tools":[{"type":"function","function":{"name":"refund","description":"Pay money back.","parameters":{"additionalProperties":false,"properties":{"order":{"type":"integer"},"amount":{"type":"number"}},"required":["order","amount"],"type":"object"}}},{"type":"function","function":{"name":"send_mail","description":"Write to the customer.","parameters":{"additionalProperties":false,"properties":{"text":{"type":"string"}},"required":["text"],"type":"object"}}}],"messages":[{"role":"system","content":"9"},{"role":"user","content":"10"}]}', false),
	(162622359985020677, 13, 'http://127.0.0.1:45553/v1/chat/completions', false),
	(162622359985020677, 14, '{"choices":[{"index":0,"message":{"role":"assistant","content":null,"tool_calls":[{"id":"call_1_0","type":"function","function":{"name":"send_mail","arguments":"{\"text\":\"word of 3\"}"}}]},"finish_reason":"tool_calls"}],"usage":{"prompt_tokens":36,"completion_tokens":1,"total_tokens":37}}', false),
	(162622359985020677, 15, '', false),
	(162622359985020677, 16, '{"calls":[["call_1_0","send_mail","{\"text\":\"word of 3\"}"]]}', false),
	(162622359985020677, 18, '{"text":"word of 3"}', false),
	(162622359985020677, 20, 'mailed word of 3', false),
	(162622359985020677, 23, ',{"role":"assistant","content":"","tool_calls":[{"id":"call_1_0","type":"function","function":{"name":"send_mail","arguments":"{\"text\":\"word of 3\"}"}}]},{"role":"tool","content":"mailed word of 3","tool_call_id":"call_1_0"}]}', false),
	(162622360219122458, 1, '{"ticket":"Parcel 4 is wet."}', false),
	(162622359312484925, 24, '{"choices":[{"index":0,"message":{"role":"assistant","content":"Served. [mailed word of 1]"},"finish_reason":"stop"}],"usage":{"prompt_tokens":38,"completion_tokens":6,"total_tokens":44}}', false),
	(162622359312484925, 25, 'Served. [mailed word of 1]', false),
	(162622359312484925, 26, '{"report":{"raw":"Served. [mailed word of 1]","value":null,"tasks":{"reply":"Served. [mailed word of 1]"},"skipped":[],"token_usage":{"total_tokens":79,"prompt_tokens":72,"cached_prompt_tokens":0,"completion_tokens":7,"reasoning_tokens":0,"successful_requests":2}},"typed":{"$type":"clearcrew._crew.outputs:CrewOutput","value":{"raw":"Served. [mailed word of 1]","pydantic":null,"json_dict":null,"items":null,"tasks_output":[{"$type":"clearcrew._crew.outputs:TaskOutput","value":{"raw":"Served. [mailed word of 1]","pydantic":null,"json_dict":null,"items":null,"name":"reply","description":"Answer this: Parcel 1 is late.","expected_output":"A short text","agent":"Clerk","messages":[]}}],"token_usage":{"$type":"clearcrew._values:UsageMetrics","value":{"total_tokens":79,"prompt_tokens":72,"cached_prompt_tokens":0,"completion_tokens":7,"reasoning_tokens":0,"successful_requests":2}},"run_id":"ede12b35606c930427541a2ae4486db0","status":"ok","findings":[],"skipped":[],"answered_by":["reply"]}},"values":["Served. [mailed word of 1]"]}', false),
	(162622359770694994, 1, '{"ticket":"Parcel 2 is lost, so I want my money."}', false),
	(162622359770694994, 2, 'process: sequential
task reply
Answer this: {ticket}
A short text
by Clerk
You are Clerk. You work for a shop.
Your goal: Do the Clerk''s work well
tools: refund, send_mail', false),
	(162622359770694994, 5, '{"inputs":["ticket"],"context":[]}', false),
	(162622359770694994, 7, 'model: scripted
settings: {}
tools: [["refund","Pay money back.",{"additionalProperties":false,"properties":{"order":{"type":"integer"},"amount":{"type":"number"}},"required":["order","amount"],"type":"object"}],["send_mail","Write to the customer.",{"additionalProperties":false,"properties":{"text":{"type":"string"}},"required":["text"],"type":"object"}]]
schema: null', false),
	(162622359770694994, 9, 'You are Clerk. You work for a shop.
Your goal: Do the Clerk''s work well', false),
	(162622359770694994, 10, 'Answer this: Parcel 2 is lost, so I want my money.

Expected output: A short text', false),
	(162622359770694994, 12, '{"model":"scripted","tools":[{"type":"function","function":{"name":"refund","description":"Pay money back.","parameters":{"additionalProperties":false,"properties":{"order":{"type":"integer"},"amount":{"type":"number"}},"required":["order","amount"],"type":"object"}}},{"type":"function","function":{"name":"send_mail","description":"Write to the customer.","parameters":{"additionalProperties":false,"properties":{"text":{"type":"string"}},"required":["text"],"type":"object"}}}],"messages":[{"role":"system","content":"9"},{"role":"user","content":"10"}]}', false),
	(162622359770694994, 13, 'http://127.0.0.1:45553/v1/chat/completions', false),
	(162622359770694994, 14, '{"choices":[{"index":0,"message":{"role":"assistant","content":null,"tool_calls":[{"id":"call_1_0","type":"function","function":{"name":"refund","arguments":"{\"order\":2,\"amount\":40}"}}]},"finish_reason":"tool_calls"}],"usage":{"prompt_tokens":39,"completion_tokens":1,"total_tokens":40}}', false),
	(162622359770694994, 15, '', false),
	(162622359770694994, 16, '{"calls":[["call_1_0","refund","{\"order\":2,\"amount\":40}"]]}', false),
	(162622359770694994, 18, '{"order":2,"amount":40}', false),
	(162622359985020677, 1, '{"ticket":"Parcel 3 travels slowly."}', false),
	(162622365695764498, 1, '{"ticket":"Parcel 1 is late."}', false),
	(162622365695764498, 2, 'process: sequential
task reply
Answer this: {ticket}
A short text
by Clerk
You are Clerk. You work for a shop.
Your goal: Do the Clerk''s work well
tools: refund, send_mail', false),
	(162622365695764498, 5, '{"inputs":["ticket"],"context":[]}', false),
	(162622365695764498, 7, 'model: scripted
settings: {}
tools: [["refund","Pay money back.",{"additionalProperties":false,"properties":{"order":{"type":"integer"},"amount":{"type":"number"}},"required":["order","amount"],"type":"object"}],["send_mail","Write to the customer.",{"additionalProperties":false,"properties":{"text":{"type":"string"}},"required":["text"],"type":"object"}]]
schema: null', false),
	(162622365695764498, 9, 'You are Clerk. You work for a shop.
Your goal: Do the Clerk''s work well', false),
	(162622365695764498, 10, 'Answer this: Parcel 1 is late.

Expected output: A short text', false),
	(162622365695764498, 12, '{"model":"scripted","tools":[{"type":"function","function":{"name":"refund","description":"Pay money back.","parameters":{"additionalProperties":false,"properties":{"order":{"type":"integer"},"amount":{"type":"number"}},"required":["order","amount"],"type":"object"}}},{"type":"function","function":{"name":"send_mail","description":"Write to the customer.","parameters":{"additionalProperties":false,"properties":{"text":{"type":"string"}},"required":["text"],"type":"object"}}}],"messages":[{"role":"system","content":"9"},{"role":"user","content":"10"}]}', false),
	(162622365695764498, 13, 'http://127.0.0.1:42153/v1/chat/completions', false),
	(162622365695764498, 14, '{"choices":[{"index":0,"message":{"role":"assistant","content":null,"tool_calls":[{"id":"call_1_0","type":"function","function":{"name":"send_mail","arguments":"{\"text\":\"word of 1\"}"}}]},"finish_reason":"tool_calls"}],"usage":{"prompt_tokens":34,"completion_tokens":1,"total_tokens":35}}', false),
	(162622365695764498, 15, '', false),
	(162622365695764498, 16, '{"calls":[["call_1_0","send_mail","{\"text\":\"word of 1\"}"]]}', false),
	(162622365695764498, 18, '{"text":"word of 1"}', false),
	(162622365695764498, 20, 'mailed word of 1', false),
	(162622365695764498, 23, ',{"role":"assistant","content":"","tool_calls":[{"id":"call_1_0","type":"function","function":{"name":"send_mail","arguments":"{\"text\":\"word of 1\"}"}}]},{"role":"tool","content":"mailed word of 1","tool_call_id":"call_1_0"}]}', false),
	(162622365695764498, 24, '{"choices":[{"index":0,"message":{"role":"assistant","content":"Served. [mailed word of 1]"},"finish_reason":"stop"}],"usage":{"prompt_tokens":38,"completion_tokens":6,"total_tokens":44}}', false),
	(162622365695764498, 25, 'Served. [mailed word of 1]', false),
	(162622365695764498, 26, '{"report":{"raw":"Served. [mailed word of 1]","value":null,"tasks":{"reply":"Served. [mailed word of 1]"},"skipped":[],"token_usage":{"total_tokens":79,"prompt_tokens":72,"cached_prompt_tokens":0,"completion_tokens":7,"reasoning_tokens":0,"successful_requests":2}},"typed":{"$type":"clearcrew._crew.outputs:CrewOutput","value":{"raw":"Served. [mailed word of 1]","pydantic":null,"json_dict":null,"items":null,"tasks_output":[{"$type":"clearcrew._crew.outputs:TaskOutput","value":{"raw":"Served. [mailed word of 1]","pydantic":null,"json_dict":null,"items":null,"name":"reply","description":"Answer this: Parcel 1 is late.","expected_output":"A short text","agent":"Clerk","messages":[]}}],"token_usage":{"$type":"clearcrew._values:UsageMetrics","value":{"total_tokens":79,"prompt_tokens":72,"cached_prompt_tokens":0,"completion_tokens":7,"reasoning_tokens":0,"successful_requests":2}},"run_id":"1d113e03b0f4fe92a962b7716e9ead38","status":"ok","findings":[],"skipped":[],"answered_by":["reply"]}},"values":["Served. [mailed word of 1]"]}', false),
	(162622366146265843, 1, '{"ticket":"Parcel 2 is lost, so I want my money."}', false),
	(162622366146265843, 2, 'process: sequential
task reply
Answer this: {ticket}
A short text
by Clerk
You are Clerk. You work for a shop.
Your goal: Do the Clerk''s work well
tools: refund, send_mail', false),
	(162622366146265843, 5, '{"inputs":["ticket"],"context":[]}', false),
	(162622366146265843, 7, 'model: scripted
settings: {}
tools: [["refund","Pay money back.",{"additionalProperties":false,"properties":{"order":{"type":"integer"},"amount":{"type":"number"}},"required":["order","amount"],"type":"object"}],["send_mail","Write to the customer.",{"additionalProperties":false,"properties":{"text":{"type":"string"}},"required":["text"],"type":"object"}]]
schema: null', false),
	(162622366146265843, 9, 'You are Clerk. You work for a shop.
Your goal: Do the Clerk''s work well', false),
	(162622366146265843, 10, 'Answer this: Parcel 2 is lost, so I want my money.

Expected output: A short text', false),
	(162622366146265843, 12, '{"model":"scripted","tools":[{"type":"function","function":{"name":"refund","description":"Pay money back.","parameters":{"additionalProperties":false,"properties":{"order":{"type":"integer"},"amount":{"type":"number"}},"required":["order","amount"],"type":"object"}}},{"type":"function","function":{"name":"send_mail","description":"Write to the customer.","parameters":{"additionalProperties":false,"properties":{"text":{"type":"string"}},"required":["text"],"type":"object"}}}],"messages":[{"role":"system","content":"9"},{"role":"user","content":"10"}]}', false),
	(162622366146265843, 13, 'http://127.0.0.1:42153/v1/chat/completions', false),
	(162622366146265843, 14, '{"choices":[{"index":0,"message":{"role":"assistant","content":null,"tool_calls":[{"id":"call_1_0","type":"function","function":{"name":"refund","arguments":"{\"order\":2,\"amount\":40}"}}]},"finish_reason":"tool_calls"}],"usage":{"prompt_tokens":39,"completion_tokens":1,"total_tokens":40}}', false),
	(162622366146265843, 15, '', false),
	(162622366146265843, 16, '{"calls":[["call_1_0","refund","{\"order\":2,\"amount\":40}"]]}', false),
	(162622366146265843, 18, '{"order":2,"amount":40}', false),
	(162622366300078693, 1, '{"ticket":"Parcel 3 travels slowly."}', false),
	(162622366300078693, 2, 'process: sequential
task reply
Answer this: {ticket}
A short text
by Clerk
You are Clerk. You work for a shop.
Your goal: Do the Clerk''s work well
tools: refund, send_mail', false),
	(162622366300078693, 5, '{"inputs":["ticket"],"context":[]}', false),
	(162622366300078693, 7, 'model: scripted
settings: {}
tools: [["refund","Pay money back.",{"additionalProperties":false,"properties":{"order":{"type":"integer"},"amount":{"type":"number"}},"required":["order","amount"],"type":"object"}],["send_mail","Write to the customer.",{"additionalProperties":false,"properties":{"text":{"type":"string"}},"required":["text"],"type":"object"}]]
schema: null', false),
	(162622366300078693, 9, 'You are Clerk. You work for a shop.
Your goal: Do the Clerk''s work well', false),
	(162622366300078693, 10, 'Answer this: Parcel 3 travels slowly.

Expected output: A short text', false),
	(162622366300078693, 12, '{"model":"scripted","tools":[{"type":"function","function":{"name":"refund","description":"Pay money back.","parameters":{"additionalProperties":false,"properties":{"order":{"type":"integer"},"amount":{"type":"number"}},"required":["order","amount"],"type":"object"}}},{"type":"function","function":{"name":"send_mail","description":"Write to the customer.","parameters":{"additionalProperties":false,"properties":{"text":{"type":"string"}},"required":["text"],"type":"object"}}}],"messages":[{"role":"system","content":"9"},{"role":"user","content":"10"}]}', false),
	(162622366300078693, 13, 'http://127.0.0.1:42153/v1/chat/completions', false),
	(162622366300078693, 14, '{"choices":[{"index":0,"message":{"role":"assistant","content":null,"tool_calls":[{"id":"call_1_0","type":"function","function":{"name":"send_mail","arguments":"{\"text\":\"word of 3\"}"}}]},"finish_reason":"tool_calls"}],"usage":{"prompt_tokens":36,"completion_tokens":1,"total_tokens":37}}', false),
	(162622366300078693, 15, '', false),
	(162622366300078693, 16, '{"calls":[["call_1_0","send_mail","{\"text\":\"word of 3\"}"]]}', false),
	(162622366300078693, 18, '{"text":"word of 3"}', false),
	(162622366300078693, 20, 'mailed word of 3', false),
	(162622366300078693, 23, ',{"role":"assistant","content":"","tool_calls":[{"id":"call_1_0","type":"function","function":{"name":"send_mail","arguments":"{\"text\":\"word of 3\"}"}}]},{"role":"tool","content":"mailed word of 3","tool_call_id":"call_1_0"}]}', false),
	(162622366448968764, 1, '{"ticket":"Parcel 4 is wet."}', false);


INSERT INTO _tickets VALUES
	(162622359985020677, 'aa6e20af5037a40c44172e493d9a4df8', 'counter', 'd1934d9a', 1798772191.9995043, 1798772191.9995043, 0, 1, 0),
	(162622360219122458, 'ba331041e39e2c546b931e5c0aa28adb', 'counter', 'e0a00570', 1798772192.064199, 1798772192.064199, 0, 0, 0),
	(162622366300078693, 'ce1c65da0c3d85c899a012c6b30756b8', 'upgrade.programs:nameless_crew', '133be08e', 1798772193.505232, 1798772193.505232, 0, 1, 0),
	(162622366448968764, '5de35960ca373c80d3e80a9e67d13616', 'upgrade.programs:nameless_crew', '4185d060', 1798772193.5400176, 1798772193.5400176, 0, 0, 0);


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
