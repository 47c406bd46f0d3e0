//! The URNs by which Beam names its standard transforms, coders and the like.
//!
//! A test checks every one against the `apache-beam` wheel, so Fresnel's own URNs do not belong here.

/// Transforms that a runner executes or recognises.
pub mod transform {
    /// Applies a user function to each element. The payload is a `ParDoPayload`.
    pub const PAR_DO: &str = "beam:transform:pardo:v1";
    /// The union of its inputs.
    pub const FLATTEN: &str = "beam:transform:flatten:v1";
    /// Gathers the values of each key and window.
    pub const GROUP_BY_KEY: &str = "beam:transform:group_by_key:v1";
    /// Emits one empty byte string, in the global window.
    pub const IMPULSE: &str = "beam:transform:impulse:v1";
    /// Puts each element into windows. The payload is a `WindowIntoPayload`.
    pub const ASSIGN_WINDOWS: &str = "beam:transform:window_into:v1";
    /// Replays scripted elements, watermarks and clock advances. The payload is a `TestStreamPayload`.
    pub const TEST_STREAM: &str = "beam:transform:teststream:v1";
    /// A composite that reduces each key's values to one. The payload is a `CombinePayload`.
    pub const COMBINE_PER_KEY: &str = "beam:transform:combine_per_key:v1";
    /// A composite that reduces each window's elements to one. The payload is a `CombinePayload`.
    pub const COMBINE_GLOBALLY: &str = "beam:transform:combine_globally:v1";
    /// A composite that breaks fusion and passes its elements on unchanged.
    pub const RESHUFFLE: &str = "beam:transform:reshuffle:v1";
    /// A composite that spreads pairs over workers by key.
    pub const REDISTRIBUTE_BY_KEY: &str = "beam:transform:redistribute_by_key:v1";
    /// A composite that spreads elements over workers in any way.
    pub const REDISTRIBUTE_ARBITRARILY: &str = "beam:transform:redistribute_arbitrarily:v1";
    /// The part of a lifted combiner before the shuffle: folds values into accumulators.
    pub const COMBINE_PRECOMBINE: &str = "beam:transform:combine_per_key_precombine:v1";
    /// The part of a lifted combiner after the shuffle: merges a key's accumulators.
    pub const COMBINE_MERGE_ACCUMULATORS: &str = "beam:transform:combine_per_key_merge_accumulators:v1";
    /// The last part of a lifted combiner: turns an accumulator into a result.
    pub const COMBINE_EXTRACT_OUTPUTS: &str = "beam:transform:combine_per_key_extract_outputs:v1";
    /// Runs a whole combiner over values that are already grouped.
    pub const COMBINE_GROUPED_VALUES: &str = "beam:transform:combine_grouped_values:v1";
    /// Makes an accumulator of each value, combining nothing.
    pub const COMBINE_CONVERT_TO_ACCUMULATORS: &str = "beam:transform:combine_per_key_convert_to_accumulators:v1";
    /// The first part of a splittable function: gives each element its initial restriction.
    pub const PAIR_WITH_RESTRICTION: &str = "beam:transform:sdf_pair_with_restriction:v1";
    /// The second part of a splittable function: splits each restriction and estimates the pieces.
    pub const SPLIT_AND_SIZE_RESTRICTIONS: &str = "beam:transform:sdf_split_and_size_restrictions:v1";
    /// The last part of a splittable function: processes an element within a restriction.
    pub const PROCESS_SIZED_ELEMENTS: &str = "beam:transform:sdf_process_sized_element_and_restrictions:v1";
    /// Asks an SDK how windows merge.
    pub const MERGE_WINDOWS: &str = "beam:transform:merge_windows:v1";
    /// Where elements enter a stage from the data channel. The payload is a `RemoteGrpcPort`.
    pub const RUNNER_SOURCE: &str = "beam:runner:source:v1";
    /// Where elements leave a stage on the data channel. The payload is a `RemoteGrpcPort`.
    pub const RUNNER_SINK: &str = "beam:runner:sink:v1";
}

/// The encodings that every SDK and runner shares.
pub mod coder {
    /// A byte string.
    pub const BYTES: &str = "beam:coder:bytes:v1";
    /// UTF-8 text.
    pub const STRING: &str = "beam:coder:string_utf8:v1";
    /// A key, then a value.
    pub const KV: &str = "beam:coder:kv:v1";
    /// One byte, 0 or 1.
    pub const BOOL: &str = "beam:coder:bool:v1";
    /// A 64-bit integer, seven bits to a byte.
    pub const VARINT: &str = "beam:coder:varint:v1";
    /// A big-endian 64-bit float.
    pub const DOUBLE: &str = "beam:coder:double:v1";
    /// A sequence of elements, counted or in chunks.
    pub const ITERABLE: &str = "beam:coder:iterable:v1";
    /// A timer being set, cleared or fired.
    pub const TIMER: &str = "beam:coder:timer:v1";
    /// A window, as its end and its length.
    pub const INTERVAL_WINDOW: &str = "beam:coder:interval_window:v1";
    /// A value after its size in bytes, so that a runner can skip what it cannot decode.
    pub const LENGTH_PREFIX: &str = "beam:coder:length_prefix:v1";
    /// The global window, which takes no bytes.
    pub const GLOBAL_WINDOW: &str = "beam:coder:global_window:v1";
    /// A timestamp, windows and pane, then a value.
    pub const WINDOWED_VALUE: &str = "beam:coder:windowed_value:v1";
    /// A value whose timestamp, windows and pane are fixed in the coder's payload.
    pub const PARAM_WINDOWED_VALUE: &str = "beam:coder:param_windowed_value:v1";
    /// An iterable that may end in a token, with which the rest is read from the state channel.
    pub const STATE_BACKED_ITERABLE: &str = "beam:coder:state_backed_iterable:v1";
    /// A window's maximum timestamp, then the window in an SDK's own encoding.
    pub const CUSTOM_WINDOW: &str = "beam:coder:custom_window:v1";
    /// A row of the `Schema` in the coder's payload.
    pub const ROW: &str = "beam:coder:row:v1";
    /// A shard id, then a key.
    pub const SHARDED_KEY: &str = "beam:coder:sharded_key:v1";
    /// A presence byte, then the value if there is one.
    pub const NULLABLE: &str = "beam:coder:nullable:v1";
}

/// The standard ways to assign windows.
pub mod window_fn {
    /// One window for all time.
    pub const GLOBAL: &str = "beam:window_fn:global_windows:v1";
    /// Adjacent windows of one size. The payload is a `FixedWindowsPayload`.
    pub const FIXED: &str = "beam:window_fn:fixed_windows:v1";
    /// Windows of one size that start once a period. The payload is a `SlidingWindowsPayload`.
    pub const SLIDING: &str = "beam:window_fn:sliding_windows:v1";
    /// Windows that merge until a gap parts them. The payload is a `SessionWindowsPayload`.
    pub const SESSIONS: &str = "beam:window_fn:session_windows:v1";
}

/// The ways in which a function reads a side input.
pub mod side_input {
    /// All of a window's elements.
    pub const ITERABLE: &str = "beam:side_input:iterable:v1";
    /// A window's values, looked up by key.
    pub const MULTIMAP: &str = "beam:side_input:multimap:v1";
}

/// The protocols by which a harness keeps user state with the runner.
pub mod user_state {
    /// A cell that can be read, appended to and cleared.
    pub const BAG: &str = "beam:user_state:bag:v1";
}

/// What a pipeline may demand. A runner refuses a pipeline with a requirement that it does not know.
pub mod requirement {
    /// A function uses state or timers.
    pub const STATEFUL: &str = "beam:requirement:pardo:stateful:v1";
    /// A function asks to be told when a bundle's output is durable.
    pub const FINALIZATION: &str = "beam:requirement:pardo:finalization:v1";
    /// A function must see the same input when it is retried.
    pub const STABLE_INPUT: &str = "beam:requirement:pardo:stable_input:v1";
    /// A function must see each key's elements in timestamp order.
    pub const TIME_SORTED_INPUT: &str = "beam:requirement:pardo:time_sorted_input:v1";
    /// A function is splittable.
    pub const SPLITTABLE_DOFN: &str = "beam:requirement:pardo:splittable_dofn:v1";
    /// A function asks to be called when a window expires.
    pub const WINDOW_EXPIRATION: &str = "beam:requirement:pardo:on_window_expiration:v1";
}

/// Where an artifact is found (its type), and what it is for (its role).
pub mod artifact {
    /// The type of a local file. The payload is an `ArtifactFilePayload`.
    pub const FILE: &str = "beam:artifact:type:file:v1";
    /// The type of a download. The payload is an `ArtifactUrlPayload`.
    pub const URL: &str = "beam:artifact:type:url:v1";
    /// The type of bytes carried in the graph. The payload is an `EmbeddedFilePayload`.
    pub const EMBEDDED: &str = "beam:artifact:type:embedded:v1";
    /// The role of a file staged under a given name. The payload is an `ArtifactStagingToRolePayload`.
    pub const STAGING_TO: &str = "beam:artifact:role:staging_to:v1";
}

/// What a `MonitoringInfo` measures.
pub mod metric {
    /// A counter that user code declares.
    pub const USER_SUM_INT64: &str = "beam:metric:user:sum_int64:v1";
    /// The number of elements in a collection.
    pub const ELEMENT_COUNT: &str = "beam:metric:element_count:v1";
    /// How far a running bundle has read its input.
    pub const READ_INDEX: &str = "beam:metric:data_channel:read_index:v1";
}

/// How a `MonitoringInfo`'s payload is encoded and combined.
pub mod metric_type {
    /// A varint, combined by adding.
    pub const SUM_INT64: &str = "beam:metrics:sum_int64:v1";
    /// A double, combined by adding.
    pub const SUM_DOUBLE: &str = "beam:metrics:sum_double:v1";
    /// A count, a sum, a minimum and a maximum, as varints.
    pub const DISTRIBUTION_INT64: &str = "beam:metrics:distribution_int64:v1";
    /// A count as a varint, then a sum, a minimum and a maximum as doubles.
    pub const DISTRIBUTION_DOUBLE: &str = "beam:metrics:distribution_double:v1";
    /// A time in milliseconds and a value, as varints. The later one wins.
    pub const LATEST_INT64: &str = "beam:metrics:latest_int64:v1";
    /// A time in milliseconds as a varint, then a double. The later one wins.
    pub const LATEST_DOUBLE: &str = "beam:metrics:latest_double:v1";
    /// An iterable of strings, combined by union.
    pub const SET_STRING: &str = "beam:metrics:set_string:v1";
    /// A `BoundedTrie`: paths, cut short where there are too many.
    pub const BOUNDED_TRIE: &str = "beam:metrics:bounded_trie:v1";
    /// A `HistogramValue`, combined by adding each bucket.
    pub const HISTOGRAM: &str = "beam:metrics:histogram_int64:v1";
}

/// Where an SDK's functions run.
pub mod environment {
    /// In a container.
    pub const DOCKER: &str = "beam:env:docker:v1";
    /// In a process that the runner starts.
    pub const PROCESS: &str = "beam:env:process:v1";
    /// In a worker that a pool starts when asked.
    pub const EXTERNAL: &str = "beam:env:external:v1";
    /// In whichever of several the runner prefers.
    pub const ANY_OF: &str = "beam:env:anyof:v1";
}

/// What an SDK or a runner says that it can do.
pub mod protocol {
    /// One SDK worker uses many cores.
    pub const MULTI_CORE: &str = "beam:protocol:multi_core_bundle_processing:v1";
    /// The runner takes metrics by short id.
    pub const SHORT_METRIC_IDS: &str = "beam:protocol:monitoring_info_short_ids:v1";
    /// The runner serves a map side input's keys together with their values.
    pub const SIDE_INPUT_ENTRIES: &str = "beam:protocol:multimap_keys_values_side_input:v1";
}
