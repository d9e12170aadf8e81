export default function OperationsPage() {
  return (
    <div className="page">
      <title>Operations · Lakegraph</title>
      <header className="page-header">
        <h1>Operations</h1>
      </header>
    </div>
  );
}
