/** The value of an `authorizedOperations` field that the client did not ask for. */
export const OPERATIONS_OMITTED = -(2 ** 31);
