"""The record of every run. Only `Journal` is public.

The other names here are the interface that the rest of the library uses. All SQL stays behind it:

- `JournalReader` finds runs, and `RunReader` reads one.
- `Claim` gives a process the right to write a run, through a `RunWriter`.
- `RunQueue` holds the runs that were submitted to a server or to workers.
- `submit_turn` and `WaitingTurn` keep a session's turns in order, and `History` has what was said in them.
"""

from clearcrew.journal._claims import (
    LEAST_WAIT as LEAST_WAIT,
    Claim as Claim,
    check_has_hook as check_has_hook,
    check_resumable as check_resumable,
    wait_for_journal as wait_for_journal,
)
from clearcrew.journal._deliveries import (
    note_questions_told as note_questions_told,
    note_reply_told as note_reply_told,
    note_user_is_away as note_user_is_away,
    take_untold_turns as take_untold_turns,
)
from clearcrew.journal._edits import (
    EditRules as EditRules,
    restore_unedited as restore_unedited,
    show_invisible as show_invisible,
)
from clearcrew.journal._flow_states import SavedState as SavedState, StateLease as StateLease
from clearcrew.journal._folders import (
    create_journal_file as create_journal_file,
    keep_out_of_git as keep_out_of_git,
)
from clearcrew.journal._forget import forget as forget, read_subject as read_subject
from clearcrew.journal._history import SUMMARY_LENGTH as SUMMARY_LENGTH, History as History
from clearcrew.journal._identity import (
    LAYOUT as LAYOUT,
    LIBRARY as LIBRARY,
    Identity as Identity,
    changed_fields as changed_fields,
    digest_chain as digest_chain,
    field_name as field_name,
    identify_messages as identify_messages,
    user_parts as user_parts,
)
from clearcrew.journal._journal import Journal, check_not_elsewhere as check_not_elsewhere
from clearcrew.journal._labels import (
    NO_LABELS as NO_LABELS,
    Labels as Labels,
    inherit_label_keys as inherit_label_keys,
    is_same_user as is_same_user,
    label_keys as label_keys,
    label_keys_of as label_keys_of,
    read_labels as read_labels,
)
from clearcrew.journal._lookup import EMBEDDING_RUN as EMBEDDING_RUN, JournalReader as JournalReader
from clearcrew.journal._maintenance import open_saved_run as open_saved_run
from clearcrew.journal._memories import (
    PASSAGE_TABLES as PASSAGE_TABLES,
    MemoryFile as MemoryFile,
    SharedVectors as SharedVectors,
    memory_file as memory_file,
    memory_key as memory_key,
)
from clearcrew.journal._past_effects import (
    Deed as Deed,
    KeyOwner as KeyOwner,
    PastEffects as PastEffects,
    exact_deed as exact_deed,
    loose_deed as loose_deed,
    past_effects as past_effects,
)
from clearcrew.journal._personal import Subject as Subject
from clearcrew.journal._queue import (
    MAX_LEASES as MAX_LEASES,
    Lease as Lease,
    LeaseHeld as LeaseHeld,
    NeedsIsolation as NeedsIsolation,
    QueueEntry as QueueEntry,
    QueueFull as QueueFull,
    RunQueue as RunQueue,
    UnknownRun as UnknownRun,
    queue_entry as queue_entry,
)
from clearcrew.journal._reader import (
    RunReader as RunReader,
    RunSummary as RunSummary,
)
from clearcrew.journal._redact import KEYS_ONLY as KEYS_ONLY, Redact as Redact, Redactor as Redactor
from clearcrew.journal._resolve import (
    NotWaiting as NotWaiting,
    PendingQuestion as PendingQuestion,
    check_can_go_on as check_can_go_on,
    encode_approval as encode_approval,
    pending_questions as pending_questions,
)
from clearcrew.journal._rows import (
    ACTIVE as ACTIVE,
    FINISHED as FINISHED,
    ApprovalPurpose as ApprovalPurpose,
    AttemptRow as AttemptRow,
    Brief as Brief,
    CallPurpose as CallPurpose,
    Coworker as Coworker,
    FindingRow as FindingRow,
    ReceivedReply as ReceivedReply,
    RunAttributes as RunAttributes,
    RunRow as RunRow,
    RunStatus as RunStatus,
    SpanAttributes as SpanAttributes,
    SpanKind as SpanKind,
    SpanRow as SpanRow,
    SpanStatus as SpanStatus,
)
from clearcrew.journal._shared import (
    MEMORY_COLUMNS as MEMORY_COLUMNS,
    MEMORY_KEYS as MEMORY_KEYS,
    MemoryFilter as MemoryFilter,
    SearchFilter as SearchFilter,
    SharedMemories as SharedMemories,
    SharedRateLimit as SharedRateLimit,
    is_shared as is_shared,
)
from clearcrew.journal._store import MEMORY as MEMORY, StillWaiting as StillWaiting
from clearcrew.journal._submit import (
    AsAnswer as AsAnswer,
    RunRequest as RunRequest,
    Submission as Submission,
    check_can_keep as check_can_keep,
    submit_run as submit_run,
    submit_turn as submit_turn,
)
from clearcrew.journal._tail import RunTail as RunTail
from clearcrew.journal._threads import (
    ThreadMessage as ThreadMessage,
    ThreadRef as ThreadRef,
    placed_messages as placed_messages,
)
from clearcrew.journal._transcript import PastTurn as PastTurn
from clearcrew.journal._waiting import cancel_with_linked_runs as cancel_with_linked_runs
from clearcrew.journal._waiting_turn import WaitingTurn as WaitingTurn
from clearcrew.journal._writer import NullWriter as NullWriter, RunWriter as RunWriter

__all__ = ["Journal"]
